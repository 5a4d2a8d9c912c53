package tfconfig

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

const (
	maxArguments = 32
	// maxRepeated bounds the separator of join and the replacement of replace, which are repeated in
	// the result.
	maxRepeated = 256
)

// plainFormat matches a format string with no widths or argument numbers. Those could make a result of
// any size.
var plainFormat = regexp.MustCompile(`^(?:[^%]|%[%sdv])*$`)

// functions are the functions that a computed source may use. They are pure, and any result that they
// give is the same as in both engines.
var functions = map[string]function.Function{
	"chomp":      stdlib.ChompFunc,
	"coalesce":   stdlib.CoalesceFunc,
	"compact":    stdlib.CompactFunc,
	"concat":     stdlib.ConcatFunc,
	"contains":   stdlib.ContainsFunc,
	"element":    stdlib.ElementFunc,
	"flatten":    stdlib.FlattenFunc,
	"format":     stdlib.FormatFunc,
	"join":       stdlib.JoinFunc,
	"keys":       stdlib.KeysFunc,
	"length":     stdlib.LengthFunc,
	"lookup":     stdlib.LookupFunc,
	"lower":      stdlib.LowerFunc,
	"merge":      stdlib.MergeFunc,
	"replace":    stdlib.ReplaceFunc,
	"slice":      stdlib.SliceFunc,
	"sort":       stdlib.SortFunc,
	"split":      stdlib.SplitFunc,
	"substr":     stdlib.SubstrFunc,
	"tostring":   stdlib.MakeToFunc(cty.String),
	"trim":       stdlib.TrimFunc,
	"trimprefix": stdlib.TrimPrefixFunc,
	"trimspace":  stdlib.TrimSpaceFunc,
	"trimsuffix": stdlib.TrimSuffixFunc,
	"upper":      stdlib.UpperFunc,
	"values":     stdlib.ValuesFunc,
}

func (s *Scope) call(e *hclsyntax.FunctionCallExpr) cty.Value {
	if _, known := functions[e.Name]; !known || e.ExpandFinal || len(e.Args) > maxArguments {
		return cty.DynamicVal
	}
	args := s.operands(e.Args)
	text := func(i int) string {
		if i >= len(args) {
			return ""
		}
		text, _ := literal(args[i])
		return text
	}
	allowed := true
	switch e.Name {
	case "format":
		allowed = plainFormat.MatchString(text(0))
	case "join":
		allowed = len(text(0)) <= maxRepeated
	case "replace": // The engines treat a pattern between slashes as a regular expression.
		pattern := len(text(1)) > 1 && strings.HasPrefix(text(1), "/") && strings.HasSuffix(text(1), "/")
		allowed = !pattern && len(text(2)) <= maxRepeated
	case "coalesce": // The engines' coalesce skips empty strings too.
		args = slices.DeleteFunc(args, func(arg hclsyntax.Expression) bool { return valueOf(arg).RawEquals(cty.StringVal("")) })
	}
	if !allowed {
		return cty.DynamicVal
	}
	value, diags := (&hclsyntax.FunctionCallExpr{Name: e.Name, Args: args}).Value(&hcl.EvalContext{Functions: functions})
	if diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}
