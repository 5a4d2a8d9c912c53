package tfconfig

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A binding gives a taint to a name that a loop declares, or to the element in a splat. It links to the
// bindings around it.
type binding struct {
	name  string
	item  *hclsyntax.AnonSymbolExpr
	taint *taint
	outer *binding
}

// A tracer finds the taints of expressions at one place in a module.
type tracer struct {
	*instance

	names *binding
}

func (t tracer) with(name string, value *taint) tracer {
	return tracer{t.instance, &binding{name: name, taint: value, outer: t.names}}
}

// trace returns the taint of an expression in either syntax, which may be nil.
func (t tracer) trace(expr hcl.Expression) *taint {
	if expr == nil {
		return nil
	}
	if t.depth >= maxFlowDepth || !t.spend(1) {
		return secret
	}
	t.depth++
	defer func() { t.depth-- }()
	if native, ok := expr.(hclsyntax.Expression); ok {
		return t.native(native)
	}
	if items, diags := hcl.ExprList(expr); !diags.HasErrors() {
		var all *taint
		for _, item := range items {
			all = t.union(all, t.trace(item))
		}
		return listOf(all)
	}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		return t.object(pairs)
	}
	text, _ := literal(expr)
	return t.template(text)
}

// template returns the taint of a string in JSON syntax, or of a template file.
func (t tracer) template(text string) *taint {
	if !isTemplate(text) {
		return nil
	}
	expr := parseTemplate(text)
	if expr == nil {
		return secret
	}
	return t.trace(expr)
}

func (t tracer) native(expr hclsyntax.Expression) *taint {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return nil
	case *hclsyntax.ParenthesesExpr:
		return t.trace(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return t.trace(e.Wrapped)
	case *hclsyntax.ObjectConsKeyExpr:
		return t.trace(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return t.computed(e.Parts...)
	case *hclsyntax.TemplateJoinExpr:
		return t.computed(e.Tuple)
	case *hclsyntax.UnaryOpExpr:
		return t.computed(e.Val)
	case *hclsyntax.BinaryOpExpr:
		return t.operation(e)
	case *hclsyntax.ConditionalExpr:
		return t.union(t.computed(e.Condition), t.either(e.TrueResult, e.FalseResult))
	case *hclsyntax.TupleConsExpr:
		return listOf(t.either(e.Exprs...))
	case *hclsyntax.ObjectConsExpr:
		return t.object(e.ExprMap())
	case *hclsyntax.ScopeTraversalExpr:
		return t.named(pathOf(e.Traversal))
	case *hclsyntax.RelativeTraversalExpr:
		return t.descend(t.trace(e.Source), pathOf(e.Traversal))
	case *hclsyntax.IndexExpr:
		return t.index(e.Collection, e.Key)
	case *hclsyntax.SplatExpr:
		item := &binding{item: e.Item, taint: t.splatted(t.trace(e.Source)), outer: t.names}
		return listOf(tracer{t.instance, item}.trace(e.Each))
	case *hclsyntax.AnonSymbolExpr:
		if b := t.find(func(b *binding) bool { return b.item == e }); b != nil {
			return b.taint
		}
	case *hclsyntax.ForExpr:
		return t.loop(e)
	case *hclsyntax.FunctionCallExpr:
		return t.function(e)
	}
	return secret
}

// either returns the taint of a value that is one of the expressions.
func (t tracer) either(exprs ...hclsyntax.Expression) *taint {
	var all *taint
	for _, expr := range exprs {
		all = t.union(all, t.trace(expr))
	}
	return all
}

// computed returns the taint of a value that may depend on any part of the expressions.
func (t tracer) computed(exprs ...hclsyntax.Expression) *taint {
	return secretIf(slices.ContainsFunc(exprs, func(e hclsyntax.Expression) bool { return t.trace(e) != nil }))
}

func (t tracer) operation(e *hclsyntax.BinaryOpExpr) *taint {
	// That an object is not null says nothing about a secret in it.
	if other, ok := e.RHS.(*hclsyntax.LiteralValueExpr); ok && other.Val.IsNull() {
		return secretIf(t.trace(e.LHS).isWhole())
	}
	return t.computed(e.LHS, e.RHS)
}

func (t tracer) find(match func(*binding) bool) *binding {
	b := t.names
	for b != nil && !match(b) {
		b = b.outer
	}
	return b
}

func (t tracer) named(path []string) *taint {
	if b := t.find(func(b *binding) bool { return b.name == path[0] }); b != nil {
		return t.descend(b.taint, path[1:])
	}
	return t.reference(path)
}

// pathOf returns the names and the constant keys in a traversal.
func pathOf(traversal hcl.Traversal) []string {
	path := make([]string, len(traversal))
	for i, step := range traversal {
		switch s := step.(type) {
		case hcl.TraverseRoot:
			path[i] = s.Name
		case hcl.TraverseAttr:
			path[i] = s.Name
		case hcl.TraverseIndex:
			path[i], _ = primitive(s.Key)
		}
	}
	return path
}

// index returns the taint of collection[key]. What a secret key selects gives that key away.
func (t tracer) index(collection, key hclsyntax.Expression) *taint {
	if name, constant := literal(key); constant {
		return t.member(t.trace(collection), name)
	}
	return t.union(t.computed(key), t.element(t.trace(collection)))
}

func (t tracer) object(pairs []hcl.KeyValuePair) *taint {
	object := taint{fields: map[string]*taint{}}
	for _, pair := range pairs {
		value := t.trace(pair.Value)
		if name, constant := keyName(pair.Key); constant && !isTemplate(name) {
			object.fields[name] = t.union(object.fields[name], value)
			continue
		}
		object.rest = t.union(object.rest, value)
		object.keys = object.keys || t.trace(pair.Key) != nil
	}
	// A computed key may turn out to be one of the constant keys.
	for name, field := range object.fields {
		object.fields[name] = t.union(field, object.rest)
	}
	return newTaint(object)
}

func (t tracer) loop(e *hclsyntax.ForExpr) *taint {
	collection := t.trace(e.CollExpr)
	body := t.with(e.KeyVar, collection.key()).with(e.ValVar, t.element(collection))
	if collection.isWhole() || body.trace(e.CondExpr) != nil {
		return secret
	}
	value := body.trace(e.ValExpr)
	if e.KeyExpr == nil {
		return listOf(value)
	}
	if e.Group {
		value = listOf(value)
	}
	return newTaint(taint{rest: value, keys: body.trace(e.KeyExpr) != nil})
}

// function returns the taint of a call. The functions that only pick or rearrange values keep secret
// parts apart from the others. Any other function's result depends on all of its arguments.
func (t tracer) function(e *hclsyntax.FunctionCallExpr) *taint {
	name, args := strings.TrimPrefix(e.Name, "core::"), e.Args
	switch {
	case len(args) == 0:
		return nil
	case readsFile(name) && (t.mayBeSecretFile(args[0]) || name == "templatefile" && t.templateReadsSecret(args[0])):
		return secret
	case slices.Contains([]string{"try", "coalesce", "coalescelist", "merge", "concat"}, name):
		last := t.trace(args[len(args)-1])
		if e.ExpandFinal {
			last = t.element(last)
		}
		return t.union(t.either(args[:len(args)-1]...), last)
	case e.ExpandFinal:
		return t.computed(args...)
	case len(args) == 1:
		return t.unary(name, t.trace(args[0]))
	case name == "lookup", name == "element":
		return t.union(t.index(args[0], args[1]), t.either(args[2:]...))
	case name == "slice":
		return t.union(t.computed(args[1:]...), listOf(t.element(t.trace(args[0]))))
	case name == "zipmap":
		return newTaint(taint{keys: t.trace(args[0]) != nil, rest: t.element(t.trace(args[1]))})
	}
	return t.computed(args...)
}

func (t tracer) unary(function string, arg *taint) *taint {
	if arg == nil || arg.whole {
		return arg
	}
	switch function {
	case "sensitive", "nonsensitive", "ephemeralasnull", "tomap":
		return arg
	case "tolist", "toset", "values", "distinct", "reverse":
		return listOf(t.element(arg))
	case "flatten":
		return listOf(t.flattened(arg))
	case "one":
		return t.element(arg)
	case "keys", "length":
		return secretIf(arg.keys)
	case "can":
		return nil
	}
	return secret
}
