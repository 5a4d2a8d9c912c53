package tfconfig

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// metaArguments steer the engine, and do not become attributes of a resource.
var metaArguments = []string{"count", "for_each", "depends_on", "provider", "lifecycle", "provisioner", "connection", "//"}

// copies maps an argument to the attributes in which providers repeat it.
var copies = map[string][]string{
	"input":       {"output"}, // terraform_data
	"tags":        {"tags_all"},
	"labels":      {"effective_labels", "terraform_labels"},
	"annotations": {"effective_annotations"},
	"value":       {"insecure_value"}, // aws_ssm_parameter
	"manifest":    {"object"},         // kubernetes_manifest
}

// summaries maps an argument to an attribute that holds it in another form, as helm_release has.
var summaries = map[string]string{"values": "metadata", "set": "metadata", "set_list": "metadata"}

// computingProviders have resources that exist only to compute attributes from their arguments.
var computingProviders = []string{"archive", "bcrypt", "cloudinit", "htpasswd", "local", "random", "template", "time", "tls"}

// programProviders run a program or read the environment, and so can reach any secret in the
// environment or in a file.
var programProviders = []string{"dotenv", "env", "environment", "external", "shell", "toolbox"}

// A resourceBlock is a resource, a data source or an ephemeral resource, with override files merged.
type resourceBlock struct {
	mode, kind string
	arguments  arguments

	// nested keeps the blocks that an override file replaces too, which can only hide more.
	nested hclsyntax.Blocks
}

func (d *declarations) addResources(body hcl.Body) {
	for _, mode := range []string{"resource", "data", "ephemeral"} {
		for _, b := range blocks(body, mode, 2) {
			address := mode + "." + strings.Join(b.Labels, ".")
			if d.resources[address] == nil {
				d.resources[address] = &resourceBlock{mode: mode, kind: b.Labels[0], arguments: arguments{}}
			}
			d.resources[address].merge(b.Body)
		}
	}
}

func (r *resourceBlock) merge(body hcl.Body) {
	r.arguments.merge(body)
	if native, ok := body.(*hclsyntax.Body); ok {
		r.nested = append(r.nested, native.Blocks...)
	}
}

// computes reports whether the attributes that the block does not set follow from those that it sets.
func (r *resourceBlock) computes() bool {
	if r.mode != "resource" {
		return r.kind != "terraform_remote_state" // Its arguments only give access to another state.
	}
	return r.runsProgram() || slices.Contains(computingProviders, impliedProvider(r.kind))
}

func (r *resourceBlock) runsProgram() bool {
	return r.kind == "local_command" || slices.Contains(programProviders, impliedProvider(r.kind))
}

func (r *resourceBlock) writesFile() bool {
	return r.mode == "resource" && (r.kind == "local_file" || r.kind == "local_sensitive_file")
}

// resource returns the taint of the resource at an address, or nil if the module has none there.
func (in *instance) resource(address string) *taint {
	r := in.scope.resources[address]
	if r == nil {
		return nil
	}
	return in.once(address, func() *taint { return in.repeated(address, r.arguments, in.attributes(address)) })
}

// attributes returns the taint of one instance of a resource. The attributes that are given a secret
// are secret. The attributes that the provider fills in are secret only if it computes them.
func (in *instance) attributes(address string) *taint {
	r := in.scope.resources[address]
	return in.once("one "+address, func() *taint { return tracer{in, in.each(address, r.arguments)}.resourceBody(r) })
}

func (t tracer) resourceBody(r *resourceBlock) *taint {
	given := arguments{}
	for name, expr := range r.arguments {
		if !slices.Contains(metaArguments, name) {
			given[name] = expr
		}
	}
	nested := slices.DeleteFunc(slices.Clone(r.nested), func(b *hclsyntax.Block) bool { return slices.Contains(metaArguments, b.Type) })
	object := taint{fields: t.body(given, nested)}
	if r.kind == "terraform_remote_state" {
		object.fields["outputs"] = object.fields["defaults"]
	}
	if r.computes() && t.computesFromSecret(r, object.fields) {
		object.rest = secret
		// An argument that is null, or only narrows a search, may be filled in by the provider.
		maps.DeleteFunc(object.fields, func(name string, field *taint) bool { return field != nil || !isSetting(name) })
		if r.writesFile() {
			object.fields["file_permission"], object.fields["directory_permission"] = t.trace(given["file_permission"]), t.trace(given["directory_permission"])
		}
	}
	return newTaint(object)
}

// isSetting reports whether an argument is one that no provider computes from the others.
func isSetting(name string) bool {
	return slices.Contains([]string{"filename", "output_path", "keepers", "triggers"}, name)
}

func (t tracer) computesFromSecret(r *resourceBlock, fields map[string]*taint) bool {
	if r.runsProgram() && (t.env || len(t.files) > 0) {
		return true
	}
	for name, field := range fields {
		// These two arguments only say when to replace a resource.
		if field != nil && name != "keepers" && name != "triggers" {
			return true
		}
	}
	paths := []string{"source_file", "filename"}
	if r.writesFile() {
		paths = []string{"source"}
	}
	return slices.ContainsFunc(paths, func(name string) bool { return r.arguments[name] != nil && t.mayBeSecretFile(r.arguments[name]) })
}

// body returns the taints of the attributes that a block's arguments and nested blocks set.
func (t tracer) body(given arguments, nested hclsyntax.Blocks) map[string]*taint {
	fields := map[string]*taint{}
	set := func(name string, value *taint) {
		fields[name] = t.union(fields[name], value)
		for _, other := range copies[name] {
			fields[other] = t.union(fields[other], value)
		}
		if other, ok := summaries[name]; ok && value != nil {
			fields[other] = secret
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value := t.argument(given[name], t.names)
		_, native := given[name].(hclsyntax.Expression)
		switch {
		case native:
			set(name, value)
		case name == "dynamic":
			for _, kind := range dynamicKinds(given[name]) {
				set(kind, secretIf(value != nil))
			}
		default:
			// JSON does not tell a list of blocks from an object.
			set(name, secretIf(value != nil))
		}
	}
	for _, b := range nested {
		switch {
		case b.Type == "_": // It holds the arguments that have the name of a meta-argument.
			for name, value := range t.block(b.Body) {
				set(name, value)
			}
		case b.Type == "dynamic" && len(b.Labels) == 1:
			set(b.Labels[0], t.dynamic(b))
		case len(b.Labels) > 0:
			set(b.Type, secretIf(newTaint(taint{fields: t.block(b.Body)}) != nil))
		default:
			set(b.Type, listOf(newTaint(taint{fields: t.block(b.Body)})))
		}
	}
	return fields
}

func (t tracer) block(body *hclsyntax.Body) map[string]*taint {
	given := arguments{}
	given.merge(body)
	return t.body(given, body.Blocks)
}

// dynamic returns the taint of the blocks that a dynamic block makes.
func (t tracer) dynamic(b *hclsyntax.Block) *taint {
	given := arguments{}
	given.merge(b.Body)
	name := b.Labels[0]
	if given["iterator"] != nil {
		name = cmp.Or(hcl.ExprAsKeyword(given["iterator"]), name)
	}
	inner := t.with(name, t.iterator(t.argument(given["for_each"], t.names)))
	var content *taint
	for _, nested := range b.Body.Blocks {
		content = t.union(content, newTaint(taint{fields: inner.block(nested.Body)}))
	}
	if given["labels"] != nil {
		return secretIf(content != nil || inner.trace(given["labels"]) != nil)
	}
	return listOf(content)
}

// dynamicKinds returns the types of the blocks that "dynamic" makes in JSON syntax.
func dynamicKinds(expr hcl.Expression) []string {
	var kinds []string
	items, _ := hcl.ExprList(expr)
	for _, item := range append(items, expr) {
		pairs, _ := hcl.ExprMap(item)
		for _, pair := range pairs {
			kind, _ := keyName(pair.Key)
			kinds = append(kinds, kind)
		}
	}
	return kinds
}
