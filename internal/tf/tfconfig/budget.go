package tfconfig

import (
	"regexp"

	"github.com/zclconf/go-cty/cty"
)

// The limits on computing sources. What passes one is unknown, and so left to the engine.
const (
	maxWork       = 16 << 20 // the sizes of all values, for one root
	maxValueSize  = 64 << 10
	elementSize   = 32 // what a value counts for, beside its text
	maxValueDepth = 12
	maxEvalDepth  = 200
)

// hugeNumber matches text that would take long to spell out, once converted to a number.
// It spares a short commit id such as 1e23456.
var hugeNumber = regexp.MustCompile(`^[+-]?[\d._]+[eEpP](?:\+?\d{6}|-\d{4})\d*$`)

// A budget bounds evaluation, since a short expression can take any amount of time and memory.
type budget struct{ spent, depth int }

func (b *budget) spend(size int) bool {
	b.spent += size
	return b.spent <= maxWork
}

// charge returns the value if it is within the limits, and else an unknown one.
func (b *budget) charge(value cty.Value) cty.Value {
	size := 0
	if fits := measure(value, 0, &size); !b.spend(min(size, maxValueSize)) || !fits {
		return cty.DynamicVal
	}
	return value
}

// measure adds to size, and stops at the first limit.
func measure(value cty.Value, depth int, size *int) bool {
	*size += elementSize
	switch {
	case depth > maxValueDepth:
		return false
	case !value.IsKnown() || value.IsNull():
	case value.Type().IsPrimitiveType():
		text, ok := primitive(value)
		if *size += len(text); !ok || hugeNumber.MatchString(text) {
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
