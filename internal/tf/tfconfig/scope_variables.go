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
	if !declared || set("sensitive") || set("ephemeral") { // The engines keep these out of a source.
		return cty.DynamicVal
	}
	kind, defaults := cty.DynamicPseudoType, (*typeexpr.Defaults)(nil)
	if v["type"] != nil {
		expr := unquoted(v["type"])
		if expr == nil || !s.walk.plainType(expr) {
			return cty.DynamicVal
		}
		var diags hcl.Diagnostics
		if kind, defaults, diags = typeexpr.TypeConstraintWithDefaults(expr); diags.HasErrors() {
			return cty.DynamicVal
		}
	}
	value, given := s.argument(name, v["type"] == nil || kind.IsPrimitiveType())
	if !given || value.IsNull() && v["nullable"] != nil && isFalse(v["nullable"]) {
		value = s.walk.constant(v["default"])
	}
	if value = s.walk.charge(value); defaults != nil && !value.IsNull() {
		value = s.walk.charge(defaults.Apply(value))
	}
	value, err := convert.Convert(value, kind)
	if err != nil {
		return cty.DynamicVal
	}
	return s.walk.charge(value)
}

// plainType reports whether the defaults in a type are cheap. HCL evaluates them with no bound,
// and collections of objects among them would multiply at each level.
func (b *budget) plainType(expr hclsyntax.Expression) bool {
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

// varFiles merges the root's own tfvars files and then the given ones, and reports whether it could read them all.
func (r Root) varFiles(given []string) (arguments, bool) {
	entries, err := os.ReadDir(r.folder)
	if err != nil {
		return nil, false
	}
	var first, auto []string
	for _, entry := range entries {
		path := filepath.Join(r.folder, entry.Name())
		if name := strings.TrimSuffix(entry.Name(), ".json"); name == "terraform.tfvars" {
			first = append(first, path)
		} else if strings.HasSuffix(name, ".auto.tfvars") {
			auto = append(auto, path)
		}
	}
	values := arguments{}
	merge := func(paths []string, read func(string) ([]byte, error)) bool {
		for _, path := range paths {
			data, err := read(path)
			if err != nil {
				return false
			}
			if data = Text(data); len(bytes.TrimSpace(data)) == 0 {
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
	return values, merge(slices.Concat(first, auto), r.source.read) && merge(given, os.ReadFile)
}
