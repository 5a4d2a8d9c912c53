package run

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// Outputs are a module's outputs by name. They are part of the store's format.
type Outputs map[string]Output

// MaxOutputs is how many bytes of a state's outputs are kept outside it. They are read at each reconcile.
const MaxOutputs = 4 << 20

// BySize orders the outputs from small to large, so that a limit leaves out as few as possible.
func (o Outputs) BySize() []string {
	return slices.SortedFunc(maps.Keys(o), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(o[a].Value), len(o[b].Value)), cmp.Compare(a, b))
	})
}

// Bounded returns the outputs without the values of those that do not fit in MaxOutputs.
func (o Outputs) Bounded() Outputs {
	bounded, size := Outputs{}, 0
	for _, name := range o.BySize() {
		output := o[name]
		if size += len(output.Value); size > MaxOutputs {
			output.Value, output.TooLarge = json.RawMessage("null"), true
		}
		bounded[name] = output
	}
	return bounded
}

// An Output is the value of one output.
type Output struct {
	Value json.RawMessage `json:"value"`

	// Sensitive means that the module marks the output as sensitive. RevealsSecret means that it
	// does not, but that the value holds a secret input or is computed from one.
	Sensitive     bool `json:"sensitive,omitempty"`
	RevealsSecret bool `json:"revealing,omitempty"`

	// TooLarge means that the value is only in the state.
	TooLarge bool `json:"tooLarge,omitempty"`

	// Indirect qualifies RevealsSecret: the value does not spell out a secret variable or a key.
	// A Workspace that reads such an output gets a Value that is Derived, and not Secret.
	Indirect bool `json:"indirect,omitempty"`
}

// Text returns a string bare, and any other value as JSON.
func (o Output) Text() string {
	var s *string
	if json.Unmarshal(o.Value, &s) == nil && s != nil {
		return *s
	}
	return string(o.Value)
}
