package tfconfig

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// A Call is a module block.
type Call struct {
	Name string
	// Position is the file and line of its source.
	Position string

	Source, Version string
	// Computed means that the source or the version is not a literal. Unknown means that only the
	// engine can compute it.
	Computed, Unknown bool
}

// A Scope is a module as it is reached through one chain of calls. The chain decides the values of the
// module's variables.
type Scope struct {
	*declarations

	shared *evaluation
	// argument returns the value that was passed for a variable, and whether one was passed. literal
	// is as in Variable.Literal.
	argument func(name string, literal bool) (cty.Value, bool)
	values   map[string]cty.Value // by reference, as in var.name
}

// An evaluation is the state that all scopes under one root module share.
type evaluation struct {
	budget

	source  source
	folders map[string]*declarations

	// keepAll keeps the outputs and the resources too, and the modules that have no calls.
	keepAll bool
}

// arguments holds a block's arguments, with override files merged.
type arguments map[string]hcl.Expression

func (a arguments) merge(body hcl.Body) {
	attributes, _ := body.JustAttributes() // Nested blocks give an error, but the attributes are still returned.
	for name, attribute := range attributes {
		a[name] = attribute.Expr
	}
}

// declarations are what a module's calls can depend on.
type declarations struct {
	variables, calls map[string]arguments
	locals           arguments
	positions        map[string]string

	// These are read only with keepAll. A resource's address starts with resource, data or ephemeral.
	outputs   map[string]arguments
	resources map[string]*resourceBlock
}

// Scope reads the root module. Its variables are set by TF_VAR_* in env, then by the tfvars files that
// the engine loads by itself, then by varFiles, which are absolute paths.
func (r Root) Scope(varFiles []string, env map[string]string) (*Scope, error) {
	return r.scope(&evaluation{source: r.source, folders: map[string]*declarations{}}, varFiles, env)
}

func (r Root) scope(shared *evaluation, varFiles []string, env map[string]string) (*Scope, error) {
	s, err := shared.scope(r.folder)
	if err != nil {
		return nil, err
	}
	files := sync.OnceValues(func() (arguments, bool) { return r.varFiles(varFiles) })
	s.argument = func(name string, literal bool) (cty.Value, bool) {
		given, readable := files()
		text, inEnv := env["TF_VAR_"+name]
		switch {
		case !readable:
			return cty.DynamicVal, true
		case given[name] != nil:
			return shared.constant(given[name]), true
		case inEnv && literal:
			return cty.StringVal(text), true
		case inEnv:
			return shared.constant(parseExpression(text)), true
		}
		return cty.DynamicVal, false
	}
	return s, nil
}

// Enter reads the module that a call leads to. folder is a result of Locate.
func (s *Scope) Enter(call, folder string) (*Scope, error) {
	child, err := s.shared.scope(folder)
	if err != nil {
		return nil, err
	}
	child.argument = func(name string, _ bool) (cty.Value, bool) {
		expr, given := s.calls[call][name]
		return s.eval(expr), given
	}
	return child, nil
}

func (e *evaluation) scope(folder string) (*Scope, error) {
	d := e.folders[folder]
	if d == nil {
		d = &declarations{variables: map[string]arguments{}, calls: map[string]arguments{}, locals: arguments{}, positions: map[string]string{}}
		if e.keepAll {
			d.outputs, d.resources = map[string]arguments{}, map[string]*resourceBlock{}
		}
		if err := e.source.parseFiles(folder, d.add); err != nil {
			return nil, err
		}
		if len(d.calls) == 0 && !e.keepAll {
			d = &declarations{} // With no calls, nothing will be evaluated, so free the rest.
		}
		e.folders[folder] = d
	}
	return &Scope{declarations: d, shared: e, values: map[string]cty.Value{}}, nil
}

func (d *declarations) add(_ string, _ []byte, body hcl.Body) {
	merge := func(into map[string]arguments, name string, body hcl.Body) {
		if into[name] == nil {
			into[name] = arguments{}
		}
		into[name].merge(body)
	}
	for _, b := range blocks(body, "locals", 0) {
		d.locals.merge(b.Body)
	}
	for _, b := range blocks(body, "variable", 1) {
		merge(d.variables, b.Labels[0], b.Body)
	}
	for _, b := range blocks(body, "module", 1) {
		name := b.Labels[0]
		merge(d.calls, name, b.Body)
		for _, escaped := range blocks(b.Body, "_", 0) {
			merge(d.calls, name, escaped.Body)
		}
		d.positions[name] = position(b.DefRange)
		if source := d.calls[name]["source"]; source != nil {
			d.positions[name] = position(source.Range())
		}
	}
	if d.outputs == nil {
		return
	}
	for _, b := range blocks(body, "output", 1) {
		merge(d.outputs, b.Labels[0], b.Body)
	}
	d.addResources(body)
}

// Calls returns the module's calls in the order of their names.
func (s *Scope) Calls() []Call {
	calls := make([]Call, 0, len(s.calls))
	for _, name := range slices.Sorted(maps.Keys(s.calls)) {
		c := Call{Name: name, Position: s.positions[name]}
		c.Source = s.text(s.calls[name]["source"], &c)
		c.Version = s.text(s.calls[name]["version"], &c)
		calls = append(calls, c)
	}
	return calls
}

// text returns the value of a call's source or version, which is empty if unset or null. It sets
// c.Computed and c.Unknown as needed.
func (s *Scope) text(expr hcl.Expression, c *Call) string {
	if expr == nil {
		return ""
	}
	if text, ok := literal(expr); ok && !isTemplate(text) {
		return text
	}
	value := s.eval(expr)
	text, ok := primitive(value)
	c.Computed = true
	c.Unknown = c.Unknown || !ok && !value.IsNull()
	return text
}

func isTemplate(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "%{")
}

// reference returns the value of var.name or local.name.
func (s *Scope) reference(kind, name string) cty.Value {
	key := kind + "." + name
	if value, ok := s.values[key]; ok {
		return value
	}
	s.values[key] = cty.DynamicVal // A reference cycle finds this value, and so ends.
	switch kind {
	case "local":
		s.values[key] = s.eval(s.locals[name])
	case "var":
		s.values[key] = s.variable(name)
	}
	return s.values[key]
}
