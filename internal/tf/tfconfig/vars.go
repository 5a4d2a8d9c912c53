package tfconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A Var is a variable's value as it would be given to -var.
type Var struct {
	Name, Value string

	// JSON means that Value is JSON instead. It then keeps its JSON type, whatever type the variable
	// has.
	JSON bool
}

// VarsFile renders vars as an HCL tfvars file that behaves as -var does. If a name is repeated, its last value wins.
// Errors never hold any part of a value.
func (c *Config) VarsFile(vars []Var) ([]byte, error) {
	values := map[string]Var{}
	for _, v := range vars {
		values[v.Name] = v
	}
	var file []byte
	for _, name := range slices.Sorted(maps.Keys(values)) {
		expr, err := c.expression(values[name])
		if err != nil {
			return nil, err
		}
		file = fmt.Appendf(file, "%s = %s\n", name, expr)
	}
	return file, nil
}

func (c *Config) expression(v Var) (string, error) {
	name, value := v.Name, v.Value
	variable, declared := c.Variables[name]
	if !declared || !hclsyntax.ValidIdentifier(name) {
		return "", errors.New(Undeclared{Name: name, Nearest: nearest(name, maps.Keys(c.Variables))}.String())
	}
	if v.JSON {
		if checkLimits([]byte(value), true) != nil || !json.Valid([]byte(value)) {
			return "", fmt.Errorf("the value of variable %q is not JSON within the limits of a module's file", name)
		}
		return renderValue(json.RawMessage(value)), nil
	}
	if variable.Literal {
		if !utf8.ValidString(value) {
			return "", fmt.Errorf("the value of variable %q is not UTF-8 text: encode binary data as base64", name)
		}
		return quote(value), nil
	}
	// The last newline ends a heredoc or a comment.
	src := append(bytes.TrimSpace(Text([]byte(value))), '\n')
	if problem := checkLimits(src, false); problem != nil {
		return "", fmt.Errorf("cannot read the value of variable %q: %s", name, problem.Summary)
	}
	expr, diags := hclsyntax.ParseExpression(src, name, hcl.InitialPos)
	if diags.HasErrors() || notConstant(expr) != nil || bytes.HasPrefix(src, []byte("\ufeff")) {
		return "", fmt.Errorf("variable %q is not of type string, number or bool, so its value must be an HCL or JSON "+
			`constant such as ["a", "b"], {key = "value"} or "text", with no references or function calls`, name)
	}
	// The text is exactly one expression, so it cannot reach past the parentheses.
	return "(\n" + string(src) + ")", nil
}

// notConstant returns the place of a reference or a function call in expr, or nil if it has none.
func notConstant(expr hclsyntax.Expression) *hcl.Range {
	if references := expr.Variables(); len(references) > 0 {
		return references[0].SourceRange().Ptr()
	}
	var found *hcl.Range
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		if _, isCall := node.(*hclsyntax.FunctionCallExpr); isCall && found == nil {
			found = node.Range().Ptr()
		}
		return nil
	})
	return found
}
