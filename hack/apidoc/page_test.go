package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

const crd = `
spec:
  group: example.com
  names: {kind: %s}
  scope: Namespaced
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          properties:
            metadata: {type: object}
            spec:
              type: object
              required: [mode]
              x-kubernetes-validations: [{rule: "true", message: set a or b}]
              properties:
                mode: {type: string, default: Fast, enum: [Fast, Slow], description: "One | <two>\nlines."}
                labels: {type: object, additionalProperties: {type: string}}
                vars:
                  type: array
                  maxItems: 3
                  items:
                    type: object
                    x-kubernetes-validations: [{rule: has(self.a)}]
                    properties: {a: {}, b: {}, c: {}, d: {}, e: {}}
`

func TestEachFactAppearsOnce(t *testing.T) {
	crds, err := load(fstest.MapFS{
		"a.yaml": {Data: fmt.Appendf(nil, crd, "Widget")},
		"b.yaml": {Data: fmt.Appendf(nil, crd, "Gadget")},
	})
	if err != nil {
		t.Fatal(err)
	}
	got := render(crds)
	for text, want := range map[string]int{
		"| `spec.mode` | string | yes | `Fast` | One \\| \\<two> lines. Values: `Fast`, `Slow`. |": 1,
		"| `spec.labels` | map of string |":                       1,
		"| `spec.vars` | list of object |  |  | At most 3 items.": 1,
		"| `spec.vars[].a` | any |":                               1,
		"- `spec`: set a or b":                                    1,
		"- `spec.vars[]`: `has(self.a)`":                          1,
		"Same fields and rules as `spec` of [Gadget](#gadget).":   1,
		"metadata": 0,
	} {
		if n := strings.Count(got, text); n != want {
			t.Errorf("%q appears %d times, want %d, in:\n%s", text, n, want, got)
		}
	}
}
