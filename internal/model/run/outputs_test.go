package run

import (
	"bytes"
	"testing"
)

func TestOnlyTheLargestOutputsLoseTheirValues(t *testing.T) {
	sized := func(size int) Output { return Output{Value: bytes.Repeat([]byte("1"), size), Sensitive: true} }
	bounded := Outputs{"small": sized(10), "medium": sized(MaxOutputs - 10), "large": sized(MaxOutputs)}.Bounded()
	for name, want := range map[string]int{"small": 10, "medium": MaxOutputs - 10, "large": len("null")} {
		if o := bounded[name]; len(o.Value) != want || o.TooLarge != (name == "large") || !o.Sensitive {
			t.Errorf("%s has %d bytes, and TooLarge is %t", name, len(o.Value), o.TooLarge)
		}
	}
}
