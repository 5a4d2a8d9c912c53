package tfconfig

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// eval evaluates an expression one node at a time, so that every intermediate value is charged to the
// budget. The result is unknown if the expression is unsupported, over a limit, or in error. The
// engine reports such errors later.
func (s *Scope) eval(expr hcl.Expression) (value cty.Value) {
	b := &s.shared.budget
	if expr == nil || b.depth >= maxEvalDepth || !b.spend(elementSize) {
		return cty.DynamicVal
	}
	b.depth++
	defer func() {
		b.depth--
		if recover() != nil { // cty panics on some mixtures of types.
			value = cty.DynamicVal
		}
	}()
	native, ok := expr.(hclsyntax.Expression)
	if !ok {
		return b.charge(s.evalJSON(expr))
	}
	return b.charge(valueOf(s.withOperandValues(native)))
}

// constant evaluates a default or a tfvars value, which cannot refer to anything. In JSON, its strings
// are not templates.
func (e *evaluation) constant(expr hcl.Expression) cty.Value {
	if _, native := expr.(hclsyntax.Expression); native || expr == nil {
		return (&Scope{declarations: &declarations{}, shared: e, values: map[string]cty.Value{}}).eval(expr)
	}
	size := expr.Range().End.Byte - expr.Range().Start.Byte
	if size > maxValueSize || !e.spend(size) {
		return cty.DynamicVal
	}
	return valueOf(expr)
}

func valueOf(expr hcl.Expression) cty.Value {
	value, diags := expr.Value(nil)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

func literalExpr(value cty.Value) hclsyntax.Expression {
	return &hclsyntax.LiteralValueExpr{Val: value}
}

func (s *Scope) operand(expr hcl.Expression) hclsyntax.Expression { return literalExpr(s.eval(expr)) }

func (s *Scope) operands(exprs []hclsyntax.Expression) []hclsyntax.Expression {
	values := make([]hclsyntax.Expression, len(exprs))
	for i, expr := range exprs {
		values[i] = s.operand(expr)
	}
	return values
}

// withOperandValues returns the node with each operand replaced by its value. Loops, splats and
// arithmetic are not supported, and give an unknown value.
func (s *Scope) withOperandValues(expr hclsyntax.Expression) hclsyntax.Expression {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return e
	case *hclsyntax.ParenthesesExpr:
		return s.operand(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.operand(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return &hclsyntax.TemplateExpr{Parts: s.operands(e.Parts)}
	case *hclsyntax.TupleConsExpr:
		return &hclsyntax.TupleConsExpr{Exprs: s.operands(e.Exprs)}
	case *hclsyntax.ObjectConsExpr:
		object := &hclsyntax.ObjectConsExpr{}
		for _, item := range e.Items {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: s.operand(item.KeyExpr), ValueExpr: s.operand(item.ValueExpr)})
		}
		return object
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(e.Wrapped); name != "" && !e.ForceNonLiteral {
			return literalExpr(cty.StringVal(name))
		}
		return s.operand(e.Wrapped)
	case *hclsyntax.ScopeTraversalExpr:
		if len(e.Traversal) < 2 {
			break
		}
		if attr, ok := e.Traversal[1].(hcl.TraverseAttr); ok {
			return s.traverse(s.reference(e.Traversal.RootName(), attr.Name), e.Traversal[2:])
		}
	case *hclsyntax.RelativeTraversalExpr:
		return s.traverse(s.eval(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		return &hclsyntax.IndexExpr{Collection: s.operand(e.Collection), Key: s.operand(e.Key)}
	case *hclsyntax.ConditionalExpr:
		return &hclsyntax.ConditionalExpr{Condition: s.operand(e.Condition), TrueResult: s.operand(e.TrueResult), FalseResult: s.operand(e.FalseResult)}
	case *hclsyntax.UnaryOpExpr:
		return &hclsyntax.UnaryOpExpr{Op: e.Op, Val: s.operand(e.Val)}
	case *hclsyntax.BinaryOpExpr:
		if e.Op.Type == cty.Bool {
			return &hclsyntax.BinaryOpExpr{Op: e.Op, LHS: s.operand(e.LHS), RHS: s.operand(e.RHS)}
		}
	case *hclsyntax.FunctionCallExpr:
		return literalExpr(s.call(e))
	}
	return literalExpr(cty.DynamicVal)
}

func (s *Scope) traverse(value cty.Value, path hcl.Traversal) hclsyntax.Expression {
	overLimit := func(step hcl.Traverser) bool {
		index, ok := step.(hcl.TraverseIndex)
		return ok && !s.shared.charge(index.Key).IsKnown()
	}
	if slices.ContainsFunc(path, overLimit) {
		return literalExpr(cty.DynamicVal)
	}
	return &hclsyntax.RelativeTraversalExpr{Source: literalExpr(value), Traversal: path}
}

// evalJSON evaluates an expression in JSON syntax, where each string is a template.
func (s *Scope) evalJSON(expr hcl.Expression) cty.Value {
	if items, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, s.operand(item))
		}
		return valueOf(tuple)
	}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: s.operand(pair.Key), ValueExpr: s.operand(pair.Value)})
		}
		return valueOf(object)
	}
	value := valueOf(expr)
	text, _ := primitive(value)
	if !isTemplate(text) {
		return value
	}
	if len(text) > maxDepth { // No shorter text can be nested too deeply.
		return cty.DynamicVal
	}
	template, diags := hclsyntax.ParseTemplate([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return s.eval(template)
}
