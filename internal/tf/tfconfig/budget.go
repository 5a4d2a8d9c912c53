package tfconfig

import (
	"regexp"

	"github.com/zclconf/go-cty/cty"
)

// The limits on computing module sources. A value that exceeds a limit is treated as unknown, and so
// its call is left to the engine.
const (
	maxWork       = 16 << 20 // the sizes of all values, for one root
	maxValueSize  = 64 << 10
	elementSize   = 32 // the size charged for any value, in addition to its text
	maxValueDepth = 12
	maxEvalDepth  = 200
)

// hugeNumber matches text such as 1e99999999, which would take very long to print once it is converted
// to a number. It does not match a short commit hash such as 1e23456.
var hugeNumber = regexp.MustCompile(`^[+-]?[\d._]+[eEpP](?:\+?\d{6}|-\d{4})\d*$`)

// A budget bounds evaluation, since a short expression can take any amount of time and memory.
type budget struct{ spent, depth int }

func (b *budget) spend(size int) bool {
	b.spent += size
	return b.spent <= maxWork
}

// charge takes a value's size from the budget. It returns the value, or an unknown value if a limit is
// exceeded.
func (b *budget) charge(value cty.Value) cty.Value {
	size := 0
	fits := measure(value, 0, &size)
	if !b.spend(min(size, maxValueSize)) || !fits {
		return cty.DynamicVal
	}
	return value
}

// measure adds a value's size to size. It stops and returns false as soon as a limit is exceeded.
func measure(value cty.Value, depth int, size *int) bool {
	*size += elementSize
	switch {
	case depth > maxValueDepth:
		return false
	case !value.IsKnown() || value.IsNull():
	case value.Type().IsPrimitiveType():
		text, ok := primitive(value)
		*size += len(text)
		if !ok || hugeNumber.MatchString(text) {
			return false
		}
	default:
		for key, element := range value.Elements() {
			if key.Type() == cty.String && key.IsKnown() && !key.IsNull() {
				*size += len(key.AsString())
			}
			if !measure(element, depth+1, size) {
				return false
			}
		}
	}
	return *size <= maxValueSize
}
