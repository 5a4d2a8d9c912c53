package defaults

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestSpecKeepsOnlyWhatWasWritten(t *testing.T) {
	for text, want := range map[string]Spec{
		"":                               nil,
		"{}":                             {},
		`{"configuration": "\u0024{a}"}`: {"configuration": "${a}"},
		"pluginCache: false\r\n":         {"pluginCache": false},
	} {
		var got Spec
		if err := got.UnmarshalText([]byte(text)); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%q: got %#v, %v; want %#v", text, got, err, want)
		}
	}
	for _, text := range []string{"true", "{spec: {}}", "{credentials: none}", "{"} {
		if err := new(Spec).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
