package tfconfig

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// maxUndeclared is the most names that Config.Undeclared returns for one file.
const maxUndeclared = 10

// maxShownName bounds a name in a message, and the cost of looking for a similar name.
const maxShownName = 128

// An Undeclared is a name in a file of variables that the engine would ignore.
type Undeclared struct {
	// Parent is empty for a variable. For an attribute it leads to the object, as in subnets[*].route.
	// It leaves out the keys of maps, which may be secret.
	Parent string
	Name   string

	// Nearest is a declared name that is spelled much like Name, if there is one.
	Nearest string
}

// Variable returns the name of the variable that is undeclared, or that has the undeclared attribute.
func (u Undeclared) Variable() string {
	return namePattern.FindString(cmp.Or(u.Parent, u.Name))
}

// String describes the mistake and its fix.
func (u Undeclared) String() string {
	problem := fmt.Sprintf("the module declares no variable %.*q", maxShownName, u.Name)
	if u.Parent != "" {
		problem = fmt.Sprintf("the type of var.%s has no attribute %.*q", u.Parent, maxShownName, u.Name)
	}
	if u.Nearest != "" {
		return fmt.Sprintf("%s: did you mean %q?", problem, u.Nearest)
	}
	return problem + ": remove it, or declare it in the module"
}

// Undeclared returns the variables in a tfvars file that the module does not declare, and the attributes
// that a variable's type does not declare. It returns nothing for a file that CheckVarFile refuses.
func (c *Config) Undeclared(data []byte, isJSON bool) []Undeclared {
	body, problem := parse("", Text(data), isJSON)
	if problem != nil {
		return nil
	}
	values := arguments{}
	values.merge(body)
	var found undeclaredNames
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if _, declared := c.Variables[name]; declared {
			found.search(name, c.shapes[name], values[name])
		} else {
			found.add("", name, maps.Keys(c.Variables))
		}
	}
	return found
}

type undeclaredNames []Undeclared

func (found *undeclaredNames) add(parent, name string, declared iter.Seq[string]) {
	repeated := slices.ContainsFunc(*found, func(u Undeclared) bool { return u.Parent == parent && u.Name == name })
	if !repeated && len(*found) < maxUndeclared {
		*found = append(*found, Undeclared{Parent: parent, Name: name, Nearest: nearest(name, declared)})
	}
}

// search looks for undeclared attributes in the value at a path. The engine reports a value that does
// not have the shape at all.
func (found *undeclaredNames) search(path string, s *shape, value hcl.Expression) {
	if s == nil {
		return
	}
	if wrapped, ok := value.(*hclsyntax.ParenthesesExpr); ok {
		found.search(path, s, wrapped.Expression)
		return
	}
	items, _ := hcl.ExprList(value)
	for i, item := range items {
		if i < len(s.positions) {
			found.search(fmt.Sprintf("%s[%d]", path, i), s.positions[i], item)
		}
		found.search(path+"[*]", s.element, item)
	}
	pairs, _ := hcl.ExprMap(value)
	for _, pair := range pairs {
		name, constant := keyName(pair.Key)
		switch attribute, declared := s.attributes[name]; {
		case s.attributes == nil:
			found.search(path+"[*]", s.element, pair.Value)
		case declared:
			found.search(path+"."+name, attribute, pair.Value)
		case constant:
			found.add(path, name, maps.Keys(s.attributes))
		}
	}
}

// nearest returns the declared name that a name most likely misspells, or "".
func nearest(name string, declared iter.Seq[string]) string {
	const maxEdits = 2
	if len(name) > maxShownName {
		return ""
	}
	best, least := "", maxEdits+1
	for _, candidate := range slices.Sorted(declared) {
		edits := levenshtein.Distance(strings.ToLower(name), strings.ToLower(candidate), nil)
		if edits < least && edits < len(name) && candidate != name {
			best, least = candidate, edits
		}
	}
	return best
}

// A shape is the part of a type that says which attributes a value may have. It is nil for a type that
// drops none, such as string or any. It is read from the syntax, because HCL's own reader evaluates the
// defaults of optional attributes with no limit.
type shape struct {
	attributes map[string]*shape // of an object
	element    *shape            // of a list, a set or a map
	positions  []*shape          // of a tuple
}

func shapeOf(kind hcl.Expression) *shape {
	call, ok := kind.(*hclsyntax.FunctionCallExpr)
	if !ok || len(call.Args) == 0 {
		return nil
	}
	switch inner := call.Args[0]; call.Name {
	case "optional":
		return shapeOf(inner)
	case "list", "set", "map":
		return &shape{element: shapeOf(inner)}
	case "tuple":
		s := &shape{}
		items, _ := hcl.ExprList(inner)
		for _, item := range items {
			s.positions = append(s.positions, shapeOf(item))
		}
		return s
	case "object":
		pairs, diags := hcl.ExprMap(inner)
		if diags.HasErrors() {
			return nil
		}
		s := &shape{attributes: map[string]*shape{}}
		for _, pair := range pairs {
			name, _ := keyName(pair.Key)
			s.attributes[name] = shapeOf(pair.Value)
		}
		return s
	}
	return nil
}
