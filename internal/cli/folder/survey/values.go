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
	// unknown stands in a text for a part that only the engine can compute.
	unknown = "\x00"

	// tied stands for a space that does not end a word.
	tied = "\x01"

	// maxTexts and maxText bound what one expression comes to.
	maxTexts = 1000
	maxText  = 64 << 10
)

// passing functions return nothing but texts that are in their arguments.
var passing = []string{
	"abspath", "coalesce", "compact", "concat", "distinct", "element", "flatten", "keys", "lookup", "merge", "nonsensitive", "one",
	"pathexpand", "sensitive", "sort", "tolist", "tomap", "toset", "tostring", "trimspace", "try", "values",
}

var verb = regexp.MustCompile(`%[-+#\d.]*[a-z]`)

// A scope is a module as one call reaches it.
//
// It does not compute values, only the texts that one may hold: a collection is all of
// its keys and elements, and a condition both of its results. That is enough to find
// paths, and it errs towards finding too many.
type scope struct {
	*reader
	*folder

	// given returns what a variable is set to, or nil.
	given func(name string) []string
	known map[string][]string
}

// texts evaluates an expression of a block.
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

// members returns the expressions that all of an expression's texts come from, if there are such.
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
	if texts = slices.Compact(texts); len(texts) > maxTexts {
		return []string{unknown}
	}
	return texts
}

// product joins one text of each part, in every way.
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
			return []string{"./" + strings.ReplaceAll(s.rel(s.dir), " ", tied)}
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

// lookUp evaluates all that the folder has under a key.
func (s *scope) lookUp(key string) []string {
	if texts, ok := s.known[key]; ok {
		return texts
	}
	if s.known[key] = []string{unknown}; s.index[key] != nil { // This also ends a cycle.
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
	case slices.Contains(passing, e.Name):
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

// interleave puts expressions between texts.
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
