package run

import "encoding/json"

// Outputs are a module's outputs by name. They are part of the store's format.
type Outputs map[string]Output

// An Output is the value of one output.
type Output struct {
	Value json.RawMessage `json:"value"`

	// Sensitive means that the module marks the output as sensitive. RevealsSecret means that it
	// does not, but that the value holds a secret input or is computed from one.
	Sensitive     bool `json:"sensitive,omitempty"`
	RevealsSecret bool `json:"revealing,omitempty"`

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
