package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const widgets = `
metadata: {name: widgets.example.com}
spec:
  scope: Namespaced
  names: {kind: Widget, shortNames: [wd]}
  versions:
    - name: v1
      served: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              x-kubernetes-validations: [{rule: self.size > 0, message: Too small.}]
              properties:
                size: {type: integer, minimum: 1, description: The size.}
                colour: {type: string, enum: [red, green], default: red}
                parts: {type: array, items: {type: object, properties: {id: {type: string, maxLength: 10}}}}
                labels: {type: object, additionalProperties: {type: string, pattern: ^a}}
`

func folderWith(t *testing.T, crd string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "crd.yaml"), []byte(crd), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestOnlyIncompatibleChangesFail(t *testing.T) {
	for name, tc := range map[string]struct{ from, to, problem string }{
		"a new description passes":                       {"The size.", "How big it is.", ""},
		"a new optional field passes":                    {"{id: ", "{note: {type: string}, id: ", ""},
		"a new optional object may have required fields": {"{id: ", "{ref: {type: object, required: [a], properties: {a: {type: string}}}, id: ", ""},
		"a wider enum passes":                            {"[red, green]", "[blue, green, red]", ""},
		"a dropped enum passes":                          {"enum: [red, green], ", "", ""},
		"a higher maximum passes":                        {"maxLength: 10", "maxLength: 11", ""},
		"a lower minimum passes":                         {"minimum: 1", "minimum: 0", ""},
		"a field may become optional":                    {"[size]", "[]", ""},
		"a rule may have a new message":                  {"Too small.", "Make it bigger.", ""},

		"a removed field fails":              {"colour:", "color:", "v1 .spec.colour: the field was removed"},
		"a removed field of an item fails":   {"{id: ", "{name: ", ".spec.parts[*].id: the field was removed"},
		"a new required field fails":         {"[size]", "[size, colour]", ".spec: colour became required"},
		"a narrowed enum fails":              {"[red, green]", "[red]", `.spec.colour: the enum lost "green"`},
		"a new enum fails":                   {"minimum: 1", "minimum: 1, enum: [1]", ".spec.size: enum changed from nothing to [1]"},
		"another type fails":                 {"type: integer", "type: string", `.spec.size: type changed from "integer" to "string"`},
		"another default fails":              {"default: red", "default: green", `default changed from "red" to "green"`},
		"a lower maximum fails":              {"maxLength: 10", "maxLength: 9", "maxLength changed from 10 to 9"},
		"a higher minimum fails":             {"minimum: 1", "minimum: 2", "minimum changed from 1 to 2"},
		"a new limit fails":                  {"type: array", "type: array, maxItems: 5", "maxItems changed from nothing to 5"},
		"another pattern for a map fails":    {"^a", "^b", ".spec.labels.*: pattern changed"},
		"another rule fails":                 {"size > 0", "size > 1", `new validation rule "self.size > 1"`},
		"a keyword with no known rule fails": {"type: array", "type: array, x-kubernetes-list-type: set", "x-kubernetes-list-type changed"},
		"a removed CRD fails":                {"widgets.example", "gadgets.example", "the CRD was removed"},
		"a removed version fails":            {"name: v1", "name: v2", "no longer served"},
		"a version that is turned off fails": {"served: true", "served: false", "no longer served"},
		"another scope fails":                {"Namespaced", "Cluster", "the scope or the kind changed"},
		"a removed short name fails":         {"[wd]", "[]", "no longer knows it as wd"},
		"a removed status subresource fails": {"{status: {}}", "{}", "status subresource"},
	} {
		t.Run(name, func(t *testing.T) {
			if !strings.Contains(widgets, tc.from) {
				t.Fatalf("the CRD has no %q", tc.from)
			}
			err := check(folderWith(t, widgets), folderWith(t, strings.Replace(widgets, tc.from, tc.to, 1)), "")
			if (err != nil) != (tc.problem != "") || err != nil && !strings.Contains(err.Error(), tc.problem) {
				t.Errorf("got %v, want the problem %q", err, tc.problem)
			}
		})
	}
}

func TestAnAcceptedChangeHidesNoOther(t *testing.T) {
	const accepted = "# It was never used.\nwidgets.example.com/v1 .spec.colour: the field was removed\n"
	renamed := strings.Replace(widgets, "colour:", "color:", 1)
	if err := check(folderWith(t, widgets), folderWith(t, renamed), accepted); err != nil {
		t.Error(err)
	}
	if check(folderWith(t, widgets), folderWith(t, strings.Replace(renamed, "parts:", "pieces:", 1)), accepted) == nil {
		t.Error("a second removed field passed")
	}
}

func TestAnEmptyFolderIsAnError(t *testing.T) {
	if check(t.TempDir(), folderWith(t, widgets), "") == nil {
		t.Error("a comparison with nothing passed")
	}
}
