package tfconfig

import (
	"maps"
	"strconv"
)

// The limits on following secrets. Whatever lies beyond a limit counts as secret.
const (
	maxFlowSteps  = 4 << 20 // for one root module
	maxFlowDepth  = 10_000  // of expressions and references within each other
	maxTaintDepth = 32
)

// A taint says which parts of a value are computed from a secret. It is nil if none is. A taint is
// never changed once it is made, so values share them.
type taint struct {
	// whole means that all of the value is secret.
	whole bool

	// fields holds the attributes and keys that are known by name. rest covers all the others.
	fields map[string]*taint
	rest   *taint

	// items covers every element of a list or a set. Positions are not told apart, since a
	// conversion to a set changes them.
	items *taint

	// keys means that the keys of a map, or the length of a list, are secret.
	keys bool

	// counted means that the value is the list of instances that count makes, and so is no set.
	counted bool

	depth int
}

var secret = &taint{whole: true}

// newTaint returns nil if no part of t is secret.
func newTaint(t taint) *taint {
	holds := t.keys
	t.depth = 0
	note := func(part *taint) {
		if part != nil {
			holds, t.depth = true, max(t.depth, part.depth+1)
		}
	}
	note(t.rest)
	note(t.items)
	for _, field := range t.fields {
		note(field)
	}
	switch {
	case t.whole || t.depth > maxTaintDepth:
		return secret
	case !holds:
		return nil
	}
	return &t
}

func listOf(element *taint) *taint { return newTaint(taint{items: element}) }

func secretIf(condition bool) *taint {
	if condition {
		return secret
	}
	return nil
}

func (t *taint) isWhole() bool { return t != nil && t.whole }

// hidesKeys reports whether the keys or the length of a collection are secret.
func (t *taint) hidesKeys() bool { return t != nil && (t.whole || t.keys) }

// key returns the taint of the key in a loop over t. In a set, the key is the element.
func (t *taint) key() *taint {
	switch {
	case t.hidesKeys():
		return secret
	case t == nil || t.counted:
		return nil
	}
	return t.items
}

func (t *taint) field(name string) *taint {
	if field, named := t.fields[name]; named {
		return field
	}
	return t.rest
}

// A meter bounds the work of combining taints, which can double with each line of a module.
type meter struct{ steps int }

// spend reports whether the work is still within the limit.
func (m *meter) spend(steps int) bool {
	m.steps += steps
	return m.steps <= maxFlowSteps
}

// union returns the taint of a value that may be either a or b.
func (m *meter) union(a, b *taint) *taint {
	switch {
	case a == nil:
		return b
	case b == nil || a == b:
		return a
	case a.whole || b.whole || !m.spend(1+len(a.fields)+len(b.fields)):
		return secret
	}
	fields := map[string]*taint{}
	maps.Copy(fields, a.fields)
	maps.Copy(fields, b.fields)
	for name := range fields {
		fields[name] = m.union(a.field(name), b.field(name))
	}
	return newTaint(taint{
		fields: fields, rest: m.union(a.rest, b.rest), items: m.union(a.items, b.items),
		keys: a.keys || b.keys, counted: a.counted && b.counted,
	})
}

// member returns the taint of an attribute, or of the element at a constant key.
func (m *meter) member(t *taint, name string) *taint {
	if t == nil || t.whole {
		return t
	}
	if _, err := strconv.ParseFloat(name, 64); err == nil {
		return m.union(t.field(name), t.items)
	}
	// Only the provider's schema says whether a nested block is a list or a single object.
	return m.union(t.field(name), m.member(t.items, name))
}

// element returns the taint of any one element.
func (m *meter) element(t *taint) *taint {
	if t == nil || t.whole {
		return t
	}
	if !m.spend(len(t.fields)) {
		return secret
	}
	all := m.union(t.rest, t.items)
	for _, field := range t.fields {
		all = m.union(all, field)
	}
	return all
}

// splatted returns the taint of an element of t[*], which wraps anything but a list in a list.
func (m *meter) splatted(t *taint) *taint {
	switch {
	case t == nil || t.whole:
		return t
	case t.counted:
		return t.items
	case !m.spend(len(t.fields)):
		return secret
	}
	return m.union(t.items, newTaint(taint{fields: t.fields, rest: t.rest, keys: t.keys}))
}

// flattened returns the taint of an element of flatten(t).
func (m *meter) flattened(t *taint) *taint {
	for t != nil && t.items != nil {
		t = m.splatted(t)
	}
	return m.splatted(t)
}
