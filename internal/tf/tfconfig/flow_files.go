package tfconfig

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

const (
	// maxEndingSize bounds the text that is kept of a path.
	maxEndingSize = 4096
	// bytesPerStep is how much of a template file is parsed for one of maxFlowSteps.
	bytesPerStep = 8
)

// An ending is the end of a path, as far as it is known before the engine runs. The zero value may be
// any path.
type ending struct {
	text string

	// exact means that nothing comes before the text.
	exact bool
}

// base returns what is known of the file's name, without its folder.
func (e ending) base() ending {
	if strings.Contains(e.text, "/") {
		return ending{text: path.Base(e.text), exact: true}
	}
	return e
}

func (e ending) mayEqual(other ending) bool {
	return e.text == other.text || !e.exact && strings.HasSuffix(other.text, e.text) || !other.exact && strings.HasSuffix(e.text, other.text)
}

// readsFile reports whether a function's result depends on the content of the file in its first argument.
func readsFile(function string) bool {
	return function == "templatefile" || strings.HasPrefix(function, "file") && function != "fileexists" && function != "fileset"
}

// mayBeSecretFile reports whether a path may lead to a secret file. It compares only the files' names,
// because many paths lead to one folder.
func (in *instance) mayBeSecretFile(expr hcl.Expression) bool {
	if len(in.files) == 0 {
		return false
	}
	name := in.ending(expr).base()
	return !in.spend(len(in.files)) || slices.ContainsFunc(slices.Collect(maps.Keys(in.files)), name.mayEqual)
}

// templateReadsSecret reports whether the template at a path may itself read a secret file.
func (in *instance) templateReadsSecret(expr hcl.Expression) bool {
	if len(in.files) == 0 {
		return false
	}
	file := in.ending(expr)
	if !file.exact {
		return true
	}
	return in.once("template "+file.text, func() *taint {
		text, err := in.root.source.read(join(in.root.folder, file.text))
		if err != nil || !in.spend(len(text)/bytesPerStep) {
			return secret
		}
		// A template sees none of the module's names, so it is traced in a module that has none.
		empty := &Scope{declarations: &declarations{}, shared: in.scope.shared, values: map[string]cty.Value{}}
		return tracer{instance: in.newInstance(empty, in.folder)}.with("var", nil).with("module", nil).template(string(text))
	}) != nil
}

// findWrittenFiles adds the files that local_file resources fill with a secret to the secret files, in
// this module and in all that it calls.
func (in *instance) findWrittenFiles() {
	in.eachResource("", func(module *instance, _, address string) {
		r := module.scope.resources[address]
		if r.writesFile() && module.member(module.attributes(address), "content") != nil {
			in.files[module.ending(r.arguments["filename"]).base()] = true
		}
	})
}

// ending returns what is known of the path that an expression gives.
func (in *instance) ending(expr hcl.Expression) ending {
	if expr == nil || in.depth >= maxFlowDepth || !in.spend(1) {
		return ending{}
	}
	in.depth++
	defer func() { in.depth-- }()
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return in.ending(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return in.ending(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		return in.joinedEnding(e.Parts)
	case hclsyntax.Expression:
		if text, known := primitive(in.scope.eval(e)); known {
			return ending{text: text, exact: true}
		}
		return in.partialEnding(e)
	}
	text, _ := literal(expr)
	return in.ending(parseTemplate(text))
}

func (in *instance) joinedEnding(parts []hclsyntax.Expression) ending {
	joined := ending{exact: true}
	for _, part := range slices.Backward(parts) {
		next := in.ending(part)
		if len(next.text)+len(joined.text) > maxEndingSize {
			return ending{text: joined.text}
		}
		joined = ending{text: next.text + joined.text, exact: next.exact}
		if !joined.exact {
			break
		}
	}
	return joined
}

// partialEnding looks into an expression whose value a Scope cannot compute, mostly because it holds
// path.module.
func (in *instance) partialEnding(expr hclsyntax.Expression) ending {
	switch e := expr.(type) {
	case *hclsyntax.FunctionCallExpr:
		if len(e.Args) == 0 {
			break
		}
		if e.Name == "abspath" || e.Name == "pathexpand" {
			return in.ending(e.Args[0])
		}
		if format, _ := literal(e.Args[0]); e.Name == "format" && plainFormat.MatchString(format) {
			return ending{text: format[min(strings.LastIndexByte(format, '%')+2, len(format)):]}
		}
	case *hclsyntax.ScopeTraversalExpr:
		switch names := pathOf(e.Traversal); {
		case len(names) != 2:
		case names[0] == "path" && names[1] == "module":
			return ending{text: in.folder, exact: true}
		case names[0] == "path":
			return ending{text: in.root.folder, exact: true}
		case names[0] == "local":
			return in.ending(in.scope.locals[names[1]])
		case names[0] == "var" && in.caller != nil:
			return in.caller.ending(in.caller.scope.calls[in.call][names[1]])
		}
	}
	return ending{}
}
