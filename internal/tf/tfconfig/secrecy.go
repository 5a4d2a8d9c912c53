package tfconfig

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A Secrecy says which outputs, and which attributes of resources, are computed from a secret. In the
// zero value none is.
type Secrecy struct {
	// everything is set if the code could not be read.
	everything bool

	outputs map[string]bool

	// resources holds the taint of one instance, by the resource's address without any index.
	resources map[string]*taint
}

// Output reports whether an output of the root module is computed from a secret.
func (s Secrecy) Output(name string) bool { return s.everything || s.outputs[name] }

// Mask takes the value of the resource instance at an address, as decoded from JSON. It returns a value
// of the same form that is true at each secret part, as a plan's after_sensitive is.
func (s Secrecy) Mask(address string, value any) any {
	if s.everything {
		return true
	}
	if len(s.resources) == 0 {
		return false
	}
	traversal, _ := hclsyntax.ParseTraversalAbs([]byte(address), "", hcl.InitialPos) // It returns what comes before a note such as "(deposed)".
	names := slices.DeleteFunc(traversal, func(step hcl.Traverser) bool {
		_, isIndex := step.(hcl.TraverseIndex)
		return isIndex
	})
	return new(meter).mask(s.resources[strings.Join(pathOf(names), ".")], value)
}

func (m *meter) mask(t *taint, value any) any {
	if t == nil || t.hidesKeys() {
		return t != nil
	}
	switch v := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for name, field := range v {
			fields[name] = m.mask(m.member(t, name), field)
		}
		return fields
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			// A provider may take an object where it stores a list of one.
			items[i] = m.mask(m.union(m.member(t, strconv.Itoa(i)), m.splatted(t)), item)
		}
		return items
	}
	return value != nil
}

// secrecy collects the findings for a root module.
func (in *instance) secrecy() Secrecy {
	s := Secrecy{outputs: map[string]bool{}, resources: map[string]*taint{}}
	for _, name := range slices.Sorted(maps.Keys(in.scope.outputs)) {
		if in.output(name) != nil {
			s.outputs[name] = true
		}
	}
	in.eachResource("", func(module *instance, prefix, address string) {
		if t := module.attributes(address); t != nil {
			s.resources[prefix+strings.TrimPrefix(address, "resource.")] = t
		}
	})
	return s
}

// eachResource visits the resources of a module and of all that it calls, in a fixed order. prefix leads
// to the module in the engine's addresses, as in "module.db.".
func (in *instance) eachResource(prefix string, visit func(module *instance, prefix, address string)) {
	for _, address := range slices.Sorted(maps.Keys(in.scope.resources)) {
		visit(in, prefix, address)
	}
	for _, call := range slices.Sorted(maps.Keys(in.scope.calls)) {
		if child := in.child(call); child != nil {
			child.eachResource(prefix+"module."+call+".", visit)
		}
	}
}
