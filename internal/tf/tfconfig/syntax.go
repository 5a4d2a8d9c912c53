package tfconfig

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

const (
	// maxFileSize bounds each file or value that is parsed, which takes many times its size in memory.
	maxFileSize = 8 << 20
	// maxDepth bounds nesting. HCL's parsers recurse without limit, and a stack overflow would end the process.
	maxDepth = 2000
)

// parse reads a file in either syntax, and returns its first error, if any.
func parse(name string, src []byte, isJSON bool) (hcl.Body, *hcl.Diagnostic) {
	if problem := checkLimits(src, isJSON); problem != nil {
		return nil, problem
	}
	if isJSON {
		file, diags := hcljson.Parse(src, name)
		return file.Body, firstError(diags)
	}
	file, diags := hclsyntax.ParseConfig(src, name, hcl.InitialPos)
	return file.Body, firstError(diags)
}

func firstError(diags hcl.Diagnostics) *hcl.Diagnostic {
	for _, d := range diags {
		if d.Severity == hcl.DiagError {
			return d
		}
	}
	return nil
}

func lineOf(d *hcl.Diagnostic) int {
	if d.Subject == nil {
		return 1
	}
	return d.Subject.Start.Line
}

// syntaxError puts a diagnostic on one line.
func syntaxError(name string, d *hcl.Diagnostic) error {
	text := d.Summary
	if d.Detail != "" {
		text += ": " + d.Detail
	}
	return fmt.Errorf("%s:%d: %s", name, lineOf(d), strings.Join(strings.Fields(text), " "))
}

func checkLimits(src []byte, isJSON bool) *hcl.Diagnostic {
	if len(src) > maxFileSize {
		return &hcl.Diagnostic{Severity: hcl.DiagError, Summary: fmt.Sprintf("Larger than the limit of %d MiB", maxFileSize>>20)}
	}
	find := tooDeepHCL
	if isJSON {
		find = tooDeepJSON
	}
	offset, found := find(src)
	if !found {
		return nil
	}
	return &hcl.Diagnostic{
		Severity: hcl.DiagError,
		Summary:  fmt.Sprintf("Nested deeper than the limit of %d levels", maxDepth),
		Subject:  &hcl.Range{Start: hcl.Pos{Line: 1 + bytes.Count(src[:offset], []byte("\n"))}},
	}
}

func tooDeepJSON(src []byte) (int, bool) {
	depth, quoted := 0, false
	for i := 0; i < len(src); i++ {
		switch c := src[i]; {
		case quoted && c == '\\':
			i++
		case quoted:
			quoted = c != '"' && c >= ' '
		case c == '"':
			quoted = true
		case c == '[' || c == '{':
			depth++
			if depth > maxDepth {
				return i, true
			}
		case c == ']' || c == '}':
			depth = max(depth-1, 0)
		}
	}
	return 0, false
}

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenOQuote:          hclsyntax.TokenCQuote,
	hclsyntax.TokenOHeredoc:        hclsyntax.TokenCHeredoc,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

// tooDeepHCL overestimates the depth of the syntax tree: each open bracket is a level,
// and so is each operator, index or template directive until its expression ends.
func tooDeepHCL(src []byte) (int, bool) {
	tokens, _ := hclsyntax.LexConfig(src, "", hcl.InitialPos) // The parser reports bad tokens.
	return tooDeepTokens(tokens)
}

func tooDeepTokens(tokens hclsyntax.Tokens) (int, bool) {
	type level struct {
		closer hclsyntax.TokenType
		base   int
	}
	open, depth := []level{{closer: hclsyntax.TokenNil}}, 0
	for _, token := range tokens {
		top := open[len(open)-1]
		closer, opens := closers[token.Type]
		if addsLevel(token.Type) {
			depth++
		}
		switch {
		case opens:
			depth++
			open = append(open, level{closer: closer, base: depth})
		case token.Type == top.closer && len(open) > 1:
			open, depth = open[:len(open)-1], top.base-1
		case token.Type == hclsyntax.TokenComma || token.Type == hclsyntax.TokenEqual:
			depth = top.base
		}
		if depth > maxDepth {
			return token.Range.Start.Byte, true
		}
	}
	return 0, false
}

// addsLevel reports whether a token makes the syntax tree deeper until its expression ends.
func addsLevel(t hclsyntax.TokenType) bool {
	switch t {
	case hclsyntax.TokenBang, hclsyntax.TokenMinus, hclsyntax.TokenPlus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
		hclsyntax.TokenPercent, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenQuestion,
		hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
		hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq, hclsyntax.TokenOBrack, hclsyntax.TokenTemplateControl:
		return true
	default:
		return false
	}
}

// literal returns the text of a plain string, number or bool. It computes nothing,
// since a short expression can take any amount of time and memory.
func literal(expr hcl.Expression) (string, bool) {
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return literal(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return literal(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		var b strings.Builder
		for _, part := range e.Parts {
			text, ok := literal(part)
			if !ok {
				return "", false
			}
			b.WriteString(text)
		}
		return b.String(), true
	case *hclsyntax.LiteralValueExpr:
		return primitive(e.Val)
	case hclsyntax.Expression:
		return "", false
	default: // A JSON expression with no context is evaluated without templates.
		value, _ := expr.Value(nil)
		return primitive(value)
	}
}

// keyName returns the name of an object's key in either syntax, unless the key is computed.
func keyName(key hcl.Expression) (string, bool) {
	native, ok := key.(*hclsyntax.ObjectConsKeyExpr)
	if !ok {
		return literal(key)
	}
	if name := hcl.ExprAsKeyword(native.Wrapped); name != "" && !native.ForceNonLiteral {
		return name, true
	}
	return literal(native.Wrapped)
}

// parseTemplate returns nil for text that is not a template, or is nested too deeply.
func parseTemplate(text string) hclsyntax.Expression {
	tokens, _ := hclsyntax.LexTemplate([]byte(text), "", hcl.InitialPos) // The parser reports bad tokens.
	if _, tooDeep := tooDeepTokens(tokens); tooDeep {
		return nil
	}
	expr, diags := hclsyntax.ParseTemplate([]byte(text), "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	return expr
}

func primitive(v cty.Value) (string, bool) {
	const maxExponent = 1024 // The time to print a number grows with its exponent.
	switch {
	case !v.IsKnown() || v.IsNull():
		return "", false
	case v.Type() == cty.String:
		return v.AsString(), true
	case v.Type() == cty.Bool:
		return strconv.FormatBool(v.True()), true
	case v.Type() == cty.Number:
		if n := v.AsBigFloat(); max(n.MantExp(nil), -n.MantExp(nil)) < maxExponent {
			return n.Text('f', -1), true
		}
	}
	return "", false
}

// ParseHCL parses a user's file within this package's limits, and reports a syntax error as Load does.
func ParseHCL(name string, data []byte) (*hclsyntax.Body, error) {
	body, problem := parse(name, Text(data), false)
	if problem != nil {
		return nil, syntaxError(name, problem)
	}
	return body.(*hclsyntax.Body), nil //nolint:forcetypeassert // The native parser returns no other.
}
