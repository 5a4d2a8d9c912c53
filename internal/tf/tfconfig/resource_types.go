package tfconfig

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Types returns, sorted, the type of every resource, data source, ephemeral resource, action and list
// in all modules, and those that moved, removed and import blocks name.
func (t *Tree) Types() []string {
	all := map[string]bool{}
	for _, c := range t.modules {
		maps.Copy(all, c.types)
	}
	return slices.Sorted(maps.Keys(all))
}

// otherTypes notes the types that a file names without declaring a resource.
func (d decoder) otherTypes(body hcl.Body) {
	for _, b := range blocks(body, "list", 2) {
		d.config.types[b.Labels[0]] = true
	}
	for _, b := range slices.Concat(blocks(body, "moved", 0), blocks(body, "removed", 0), blocks(body, "import", 0)) {
		for _, end := range []string{"from", "to"} {
			names := steps(unquoted(attribute(b.Body, end)))
			for len(names) >= 2 && names[0] == "module" {
				names = names[2:]
			}
			if len(names) >= 2 {
				d.config.types[names[len(names)-2]] = true
			}
		}
	}
}

// unquoted returns the expression that a string holds, which is how JSON writes addresses and types.
// It is nil if there is none.
func unquoted(expr hcl.Expression) hclsyntax.Expression {
	if expr == nil {
		return nil
	}
	if text, quoted := literal(expr); quoted {
		return parseExpression(text)
	}
	native, _ := expr.(hclsyntax.Expression)
	return native
}

// parseExpression returns nil for text that is not an expression, or is over the limits.
func parseExpression(text string) hclsyntax.Expression {
	src := []byte(text + "\n") // The newline ends a heredoc.
	if checkLimits(src, false) != nil {
		return nil
	}
	expr, diags := hclsyntax.ParseExpression(src, "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	return expr
}

// steps returns the names in an address, without its indexes, which can be any expression.
func steps(expr hclsyntax.Expression) []string {
	var names []string
	var rest hcl.Traversal
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return steps(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return steps(e.Wrapped)
	case *hclsyntax.IndexExpr:
		return steps(e.Collection)
	case *hclsyntax.RelativeTraversalExpr:
		names, rest = steps(e.Source), e.Traversal
	case *hclsyntax.ScopeTraversalExpr:
		names, rest = []string{e.Traversal.RootName()}, e.Traversal[1:]
	}
	for _, step := range rest {
		if attr, ok := step.(hcl.TraverseAttr); ok {
			names = append(names, attr.Name)
		}
	}
	return names
}
