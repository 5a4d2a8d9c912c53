package tfconfig

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// CheckVarFile parses a tfvars file, and returns the strings among its values in no particular order.
// Errors give the file's name and the line, but quote none of the content.
//
// An empty file passes in both formats. The engines refuse an empty JSON file, so do not pass one to
// them.
func CheckVarFile(name string, data []byte, isJSON bool) ([]string, error) {
	data = Text(data)
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, nil
	}
	leaves, problem := varFileStrings(data, isJSON)
	if problem == nil {
		return leaves, nil
	}
	format, other := "HCL", "JSON"
	if isJSON {
		format, other = other, format
	}
	if _, otherProblem := varFileStrings(data, !isJSON); otherProblem == nil {
		return nil, fmt.Errorf("%s:%d: the file is %s, not %s: set its format to %s", name, lineOf(problem), other, format, other)
	}
	// A diagnostic's detail quotes the file, so it is not shown. A few summaries quote the file too.
	summary := problem.Summary
	if strings.Contains(summary, `"`) {
		summary = "Expected only lines of the form name = value"
	}
	return nil, fmt.Errorf("%s:%d: not a valid %s variables file: %s", name, lineOf(problem), format, summary)
}

func varFileStrings(data []byte, isJSON bool) ([]string, *hcl.Diagnostic) {
	body, problem := parse("", data, isJSON)
	if problem != nil {
		return nil, problem
	}
	attributes, diags := body.JustAttributes()
	if diags.HasErrors() {
		return nil, firstError(diags)
	}
	var leaves []string
	inOrder := func(a, b *hcl.Attribute) int { return cmp.Compare(a.Range.Start.Byte, b.Range.Start.Byte) }
	for _, a := range slices.SortedFunc(maps.Values(attributes), inOrder) {
		if expr, native := a.Expr.(hclsyntax.Expression); native {
			if at := notConstant(expr); at != nil {
				return nil, &hcl.Diagnostic{Summary: "References and function calls are not allowed; put text in quotes", Subject: at}
			}
			leaves = appendLiterals(leaves, expr)
			continue
		}
		value, diags := a.Expr.Value(nil)
		if diags.HasErrors() {
			return nil, firstError(diags)
		}
		leaves = appendStrings(leaves, value)
	}
	return leaves, nil
}

// appendLiterals appends the strings in expr without evaluating it. For a computed string, it appends
// the literal parts.
func appendLiterals(leaves []string, expr hclsyntax.Expression) []string {
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return appendLiterals(leaves, e.Expression)
	case *hclsyntax.TupleConsExpr:
		for _, item := range e.Exprs {
			leaves = appendLiterals(leaves, item)
		}
		return leaves
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			leaves = appendLiterals(leaves, item.ValueExpr)
		}
		return leaves
	case *hclsyntax.TemplateExpr:
		if text, ok := literal(e); ok {
			return append(leaves, text)
		}
	}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if part, ok := node.(*hclsyntax.LiteralValueExpr); ok {
			leaves = appendStrings(leaves, part.Val)
		}
		return nil
	})
	return leaves
}

func appendStrings(leaves []string, value cty.Value) []string {
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		leaves = append(leaves, value.AsString())
	case value.CanIterateElements():
		for _, element := range value.Elements() {
			leaves = appendStrings(leaves, element)
		}
	}
	return leaves
}
