package job

import (
	"reflect"

	"github.com/provideriac/provider-iac/internal/model/blob"
)

func blobsOf[T any](message *T) []*blob.Blob { return findAll[blob.Blob](message) }

// findAll finds every value of type E in a message. It uses reflection so that a field that is
// added later is checked too.
func findAll[E, T any](message *T) []*E {
	var found []*E
	var walk func(v reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer:
			if !v.IsNil() {
				walk(v.Elem())
			}
		case reflect.Struct:
			if e, ok := reflect.TypeAssert[*E](v.Addr()); ok {
				found = append(found, e)
				return
			}
			for field, value := range v.Fields() {
				if field.IsExported() {
					walk(value)
				}
			}
		case reflect.Slice:
			for i := 0; v.Type().Elem().Kind() != reflect.Uint8 && i < v.Len(); i++ {
				walk(v.Index(i))
			}
		default:
		}
	}
	walk(reflect.ValueOf(message))
	return found
}
