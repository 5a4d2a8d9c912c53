package survey

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

const (
	// unknown is a placeholder for a part of a string that only the engine can compute.
	unknown = "\x00"

	// quotedSpace is a placeholder for a space that does not end a word.
	quotedSpace = "\x01"

	// maxTexts and maxText limit the number and the length of the strings that one expression yields.
	maxTexts = 1000
	maxText  = 64 << 10
)

// passThrough lists the functions that return only strings that occur in their arguments.
var passThrough = []string{
	"abspath", "coalesce", "compact", "concat", "distinct", "element", "flatten", "keys", "lookup", "merge", "nonsensitive", "one",
	"pathexpand", "sensitive", "sort", "tolist", "tomap", "toset", "tostring", "trimspace", "try", "values",
}

var verb = regexp.MustCompile(`%[-+#\d.]*[a-z]`)

// A scope evaluates the expressions of a module for one call of that module.
//
// It does not compute values, only the strings that a value may contain. A collection yields all its
// keys and elements, and a conditional yields both results. That is enough to find paths, and it errs
// towards finding too many.
type scope struct {
	*reader
	*folder

	// given returns the values that the caller passes for a variable, or nil. known caches lookUp.
	given func(name string) []string
	known map[string][]string
}

// texts returns the strings that an expression in the named block may yield.
func (s *scope) texts(expr hclsyntax.Expression, block string) []string {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		if e.Val.Type() == cty.String && e.Val.IsKnown() && !e.Val.IsNull() {
			return []string{e.Val.AsString()}
		} else if e.Val.IsNull() {
			return []string{""}
		}
	case *hclsyntax.TemplateExpr:
		parts := make([][]string, len(e.Parts))
		for i, part := range e.Parts {
			parts[i] = s.texts(part, block)
		}
		return product(parts...)
	case *hclsyntax.ScopeTraversalExpr:
		return s.reference(e.Traversal, block)
	case *hclsyntax.FunctionCallExpr:
		return s.call(e, block)
	case *hclsyntax.ObjectConsKeyExpr:
		if name := hcl.ExprAsKeyword(e.Wrapped); name != "" && !e.ForceNonLiteral {
			return []string{name}
		}
	}
	if inner := members(expr); inner != nil {
		return s.union(block, inner...)
	}
	return []string{unknown}
}

// members returns the subexpressions that together yield all of an expression's strings, or nil.
func members(expr hclsyntax.Expression) []hclsyntax.Expression {
	all := []hclsyntax.Expression{}
	switch e := expr.(type) {
	case *hclsyntax.TemplateWrapExpr:
		return append(all, e.Wrapped)
	case *hclsyntax.ParenthesesExpr:
		return append(all, e.Expression)
	case *hclsyntax.ObjectConsKeyExpr:
		return append(all, e.Wrapped)
	case *hclsyntax.ConditionalExpr:
		return append(all, e.TrueResult, e.FalseResult)
	case *hclsyntax.IndexExpr:
		return append(all, e.Collection)
	case *hclsyntax.RelativeTraversalExpr:
		return append(all, e.Source)
	case *hclsyntax.TupleConsExpr:
		return append(all, e.Exprs...)
	case *hclsyntax.ForExpr:
		if e.KeyExpr != nil {
			all = append(all, e.KeyExpr)
		}
		return append(all, e.ValExpr)
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			all = append(all, item.KeyExpr, item.ValueExpr)
		}
		return all
	}
	return nil
}

func (s *scope) union(block string, exprs ...hclsyntax.Expression) []string {
	all := []string{}
	for _, expr := range exprs {
		all = append(all, s.texts(expr, block)...)
	}
	return bounded(all)
}

func bounded(texts []string) []string {
	slices.Sort(texts)
	texts = slices.Compact(texts)
	if len(texts) > maxTexts {
		return []string{unknown}
	}
	return texts
}

// product returns every concatenation of one string from each part.
func product(parts ...[]string) []string {
	all := []string{""}
	for _, part := range parts {
		if len(all)*len(part) > maxTexts {
			part = []string{unknown}
		}
		var longer []string
		for _, head := range all {
			for _, tail := range part {
				if len(head)+len(tail) > maxText {
					tail = unknown
				}
				longer = append(longer, head+tail)
			}
		}
		all = longer
	}
	return all
}

func (s *scope) reference(t hcl.Traversal, block string) []string {
	kind, name := t.RootName(), ""
	if len(t) > 1 {
		if attr, ok := t[1].(hcl.TraverseAttr); ok {
			name = attr.Name
		}
	}
	switch kind {
	case "path":
		if name == "module" {
			return []string{"./" + strings.ReplaceAll(s.tree.rel(s.dir), " ", quotedSpace)}
		}
		return []string{"./."}
	case "terraform", "tofu":
		return []string{s.Workspace}
	case "var":
		if texts := s.given(name); texts != nil {
			return texts
		}
		return s.lookUp("var." + name)
	case "local":
		return s.lookUp("local." + name)
	case "each":
		return s.lookUp("each." + block)
	}
	return s.lookUp("for." + kind)
}

// lookUp evaluates every argument that the module's index has under a key.
func (s *scope) lookUp(key string) []string {
	if texts, ok := s.known[key]; ok {
		return texts
	}
	s.known[key] = []string{unknown} // Setting this first ends a cycle of references.
	if s.index[key] != nil {
		all := []string{}
		for _, a := range s.index[key] {
			all = append(all, s.texts(a.Expr, blockOf(a))...)
		}
		s.known[key] = bounded(all)
	}
	return s.known[key]
}

func (s *scope) call(e *hclsyntax.FunctionCallExpr, block string) []string {
	switch {
	case slices.Contains(passThrough, e.Name):
		return s.union(block, e.Args...)
	case e.Name == "fileset" && len(e.Args) == 2:
		return bounded(s.fileset(s.texts(e.Args[0], block), s.texts(e.Args[1], block)))
	case e.Name == "format" && len(e.Args) > 0:
		if layouts := s.texts(e.Args[0], block); len(layouts) == 1 && !e.ExpandFinal {
			return s.interleave(verb.Split(layouts[0], -1), e.Args[1:], block)
		}
	case e.Name == "join" && len(e.Args) == 2:
		list, ok := e.Args[1].(*hclsyntax.TupleConsExpr)
		if separators := s.texts(e.Args[0], block); ok && len(separators) == 1 && len(list.Exprs) > 0 {
			return s.interleave(slices.Concat([]string{""}, slices.Repeat(separators, len(list.Exprs)-1), []string{""}), list.Exprs, block)
		}
	}
	return []string{unknown}
}

// interleave returns texts[0] + exprs[0] + texts[1] + ..., for every string that the expressions yield.
func (s *scope) interleave(texts []string, exprs []hclsyntax.Expression, block string) []string {
	if len(texts) != len(exprs)+1 {
		return []string{unknown}
	}
	parts := [][]string{texts[:1]}
	for i, expr := range exprs {
		parts = append(parts, s.texts(expr, block), texts[i+1:i+2])
	}
	return product(parts...)
}
