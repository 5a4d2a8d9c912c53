package record

import (
	"reflect"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/blob"
)

// plant puts a blob, whose digest is its path, wherever a value can hold one.
func plant(t *testing.T, v reflect.Value, path string, planted map[string]bool) {
	switch {
	case v.Type() == reflect.TypeFor[*blob.Blob]():
		v.Set(reflect.ValueOf(&blob.Blob{Digest: path}))
		planted[path] = true
	case v.Type() == reflect.TypeFor[blob.Blob](), v.Kind() == reflect.Map, v.Kind() == reflect.Interface:
		t.Errorf("%s could hide a blob: teach this test its type", path)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		plant(t, v.Elem(), path, planted)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		plant(t, v.Index(0), path+"[0]", planted)
		plant(t, v.Index(1), path+"[1]", planted)
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				plant(t, value, path+"."+field.Name, planted)
			}
		}
	}
}

// A blob that the store overlooks would stay in the head, or be collected.
func TestEveryBlobOfARecordIsReached(t *testing.T) {
	r, planted := &Record{}, map[string]bool{}
	plant(t, reflect.ValueOf(r).Elem(), "Record", planted)
	for _, place := range r.Blobs() {
		delete(planted, (*place).Digest)
	}
	for path := range planted {
		t.Errorf("Record.blobs does not reach %s", path)
	}
}
