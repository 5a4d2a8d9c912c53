package tfconfig

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// maxTypeSize bounds the text of a type that is applied to a value.
const maxTypeSize = 16 << 10

func (s *Scope) variable(name string) cty.Value {
	v, declared := s.variables[name]
	set := func(flag string) bool { return v[flag] != nil && !isFalse(v[flag]) }
	if !declared || set("sensitive") || set("ephemeral") { // The engines do not allow such a variable in a source.
		return cty.DynamicVal
	}
	kind, defaults := cty.DynamicPseudoType, (*typeexpr.Defaults)(nil)
	if v["type"] != nil {
		expr := unquoted(v["type"])
		if expr == nil || !s.shared.hasCheapDefaults(expr) {
			return cty.DynamicVal
		}
		var diags hcl.Diagnostics
		kind, defaults, diags = typeexpr.TypeConstraintWithDefaults(expr)
		if diags.HasErrors() {
			return cty.DynamicVal
		}
	}
	value, given := s.argument(name, v["type"] == nil || kind.IsPrimitiveType())
	if !given || value.IsNull() && v["nullable"] != nil && isFalse(v["nullable"]) {
		value = s.shared.constant(v["default"])
	}
	value = s.shared.charge(value)
	if defaults != nil && !value.IsNull() {
		value = s.shared.charge(defaults.Apply(value))
	}
	value, err := convert.Convert(value, kind)
	if err != nil {
		return cty.DynamicVal
	}
	return s.shared.charge(value)
}

// hasCheapDefaults reports whether the defaults in a type constraint are safe to evaluate. HCL
// evaluates them with no limit, and defaults that are collections of objects multiply at each level.
func (b *budget) hasCheapDefaults(expr hclsyntax.Expression) bool {
	size := expr.Range().End.Byte - expr.Range().Start.Byte
	plain := size <= maxTypeSize && b.spend(size)
	isObject := func(e hclsyntax.Expression) bool {
		_, ok := e.(*hclsyntax.ObjectConsExpr)
		return ok
	}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch e := node.(type) {
		case *hclsyntax.FunctionCallExpr, *hclsyntax.ScopeTraversalExpr, *hclsyntax.ObjectConsKeyExpr:
		case *hclsyntax.LiteralValueExpr:
			plain = plain && b.charge(e.Val).IsKnown()
		case *hclsyntax.TemplateExpr:
			plain = plain && len(e.Parts) <= 1
		case *hclsyntax.TupleConsExpr:
			plain = plain && !slices.ContainsFunc(e.Exprs, isObject)
		case *hclsyntax.ObjectConsExpr:
			plain = plain && !slices.ContainsFunc(e.Items, func(i hclsyntax.ObjectConsItem) bool { return isObject(i.ValueExpr) })
		default:
			plain = false
		}
		return nil
	})
	return plain
}

// varFiles merges the root module's automatically loaded tfvars files, and then the given files. It
// reports whether it could read them all.
func (r Root) varFiles(given []string) (arguments, bool) {
	entries, err := os.ReadDir(r.folder)
	if err != nil {
		return nil, false
	}
	var names, own []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	for _, name := range AutoLoaded(names) {
		own = append(own, filepath.Join(r.folder, name))
	}
	values := arguments{}
	merge := func(paths []string, read func(string) ([]byte, error)) bool {
		for _, path := range paths {
			data, err := read(path)
			if err != nil {
				return false
			}
			data = Text(data)
			if len(bytes.TrimSpace(data)) == 0 {
				continue
			}
			body, problem := parse("", data, strings.HasSuffix(path, ".json"))
			if problem != nil {
				return false
			}
			values.merge(body)
		}
		return true
	}
	return values, merge(own, r.source.read) && merge(given, os.ReadFile)
}
