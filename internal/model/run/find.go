package run

import "reflect"

// FindAll returns a pointer to each value of the type Wanted within data, through exported
// fields, pointers and slices. Code that must see every blob uses it in the place of a list of
// fields, which a later field could be missing from.
func FindAll[Wanted, Data any](data *Data) []*Wanted {
	var found []*Wanted
	var walk func(v reflect.Value)
	walk = func(v reflect.Value) {
		if wanted, ok := reflect.TypeAssert[*Wanted](v.Addr()); ok {
			found = append(found, wanted)
			return
		}
		switch v.Kind() {
		case reflect.Pointer:
			if !v.IsNil() {
				walk(v.Elem())
			}
		case reflect.Struct:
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
	walk(reflect.ValueOf(data).Elem())
	return found
}
