package tfconfig

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Secrets names the secret inputs of a root module. It holds none of their values.
type Secrets struct {
	// Variables are the root module's variables that have a secret value.
	Variables []string

	// Files are the names of the secret files in the root module's folder.
	Files []string

	// Env means that the engine's environment holds a secret.
	Env bool
}

// TraceSecrets finds what the root module computes from secrets. It follows references and evaluates
// nothing but paths, so the length and the encoding of a secret do not matter. What it cannot follow
// counts as secret, and so does everything if it cannot read the root module. varFiles and env are as
// for Scope.
func (r Root) TraceSecrets(secrets Secrets, varFiles []string, env map[string]string) Secrecy {
	if len(secrets.Variables)+len(secrets.Files) == 0 && !secrets.Env {
		return Secrecy{}
	}
	scope, err := r.scope(&evaluation{source: r.source, folders: map[string]*declarations{}, keepAll: true}, varFiles, env)
	if err != nil {
		return Secrecy{everything: true}
	}
	records, err := r.Installed()
	if err != nil {
		return Secrecy{everything: true}
	}
	f := &flow{root: r, variables: map[string]bool{}, env: secrets.Env, code: map[string]bool{}, dirs: map[string]string{}, files: map[ending]bool{}}
	for _, name := range secrets.Variables {
		f.variables[name] = true
	}
	for _, name := range secrets.Files {
		f.files[ending{text: name, exact: true}] = true
		f.code[r.source.name(filepath.Join(r.folder, name))] = true
	}
	for _, record := range records {
		f.dirs[record.Key] = record.Dir
	}

	// A file that the module fills with a secret is secret too, which may change what was found before.
	var root *instance
	for known := -1; known < len(f.files); {
		known = len(f.files)
		root = f.newInstance(scope, r.folder)
		root.findWrittenFiles()
	}
	return root.secrecy()
}

// A flow is the state that all modules under one root share while secrets are followed.
type flow struct {
	meter

	root      Root
	variables map[string]bool
	env       bool

	// files holds the names of the secret files, and code their paths from the top of the source.
	files map[ending]bool
	code  map[string]bool

	// dirs maps the key of each call to its Installed.Dir.
	dirs  map[string]string
	depth int
}

// An instance is a module as it is reached through one chain of calls. It stands for all the copies
// that count or for_each make of it.
type instance struct {
	*flow

	scope  *Scope
	folder string

	// caller is nil for the root module. call is the name of the module block, and callKey its
	// Installed.Key.
	caller        *instance
	call, callKey string

	taints   map[string]*taint // by address, as in local.name
	children map[string]*instance
}

func (f *flow) newInstance(scope *Scope, folder string) *instance {
	return &instance{flow: f, scope: scope, folder: folder, taints: map[string]*taint{}, children: map[string]*instance{}}
}

// once returns the taint at an address, and computes it only the first time.
func (in *instance) once(address string, compute func() *taint) *taint {
	t, known := in.taints[address]
	if !known {
		in.taints[address] = secret // A reference cycle finds this, and so ends.
		t = compute()
		in.taints[address] = t
	}
	return t
}

// argument returns the taint of a block's argument, which may be nil. All that a secret file of
// configuration says is secret.
func (in *instance) argument(expr hcl.Expression, names *binding) *taint {
	if expr != nil && in.code[expr.Range().Filename] {
		return secret
	}
	return tracer{in, names}.trace(expr)
}

func (in *instance) output(name string) *taint {
	return in.once("output "+name, func() *taint { return in.argument(in.scope.outputs[name]["value"], nil) })
}

func (in *instance) local(name string) *taint {
	return in.once("local."+name, func() *taint { return in.argument(in.scope.locals[name], nil) })
}

func (in *instance) variable(name string) *taint {
	return in.once("var."+name, func() *taint {
		if value := in.scope.variables[name]["default"]; value != nil && in.code[value.Range().Filename] {
			return secret
		}
		if in.caller == nil {
			return secretIf(in.variables[name])
		}
		call := in.caller.scope.calls[in.call]
		return in.caller.argument(call[name], in.caller.each("module."+in.call, call))
	})
}

// collection returns the taint of the for_each of the block at an address.
func (in *instance) collection(address string, block arguments) *taint {
	return in.once("for_each "+address, func() *taint { return in.argument(block["for_each"], nil) })
}

// each binds each.key and each.value for the arguments of the block at an address.
func (in *instance) each(address string, block arguments) *binding {
	return &binding{name: "each", taint: in.iterator(in.collection(address, block))}
}

func (f *flow) iterator(collection *taint) *taint {
	return newTaint(taint{fields: map[string]*taint{"key": collection.key(), "value": f.element(collection)}})
}

// repeated returns the taint of all the copies of the block at an address, given that of one copy.
func (in *instance) repeated(address string, block arguments, one *taint) *taint {
	switch {
	case block["for_each"] != nil:
		return newTaint(taint{rest: one, keys: in.collection(address, block).key() != nil})
	case block["count"] != nil:
		return newTaint(taint{items: one, keys: in.argument(block["count"], nil) != nil, counted: true})
	}
	return one
}

// child returns the module that a call leads to, or nil if that cannot be read.
func (in *instance) child(call string) *instance {
	if child, known := in.children[call]; known {
		return child
	}
	in.children[call] = nil
	key := strings.TrimPrefix(in.callKey+"."+call, ".")
	dir, installed := in.dirs[key]
	if !installed || !in.spend(1) {
		return nil
	}
	folder, err := in.root.Locate(dir, "")
	if err != nil {
		return nil
	}
	scope, err := in.scope.Enter(call, folder)
	if err != nil {
		return nil
	}
	child := in.newInstance(scope, folder)
	child.caller, child.call, child.callKey = in, call, key
	in.children[call] = child
	return child
}

// module returns the taint of module.call, followed by path. If the path names an output, only that
// output is followed, as the engine does: two modules may each use an output of the other.
func (in *instance) module(call string, path []string) *taint {
	child, block := in.child(call), in.scope.calls[call]
	if child == nil {
		return secret
	}
	at := 0
	if block["count"] != nil || block["for_each"] != nil {
		at = 1
	}
	if at < len(path) {
		return in.descend(child.output(path[at]), path[at+1:])
	}
	return in.descend(in.once("module."+call, func() *taint {
		outputs := map[string]*taint{}
		for _, name := range slices.Sorted(maps.Keys(child.scope.outputs)) {
			outputs[name] = child.output(name)
		}
		return in.repeated("module."+call, block, newTaint(taint{fields: outputs}))
	}), path)
}

func (f *flow) descend(t *taint, path []string) *taint {
	for _, name := range path {
		t = f.member(t, name)
	}
	return t
}

// reference returns the taint of a reference such as var.db.host, given as its names and keys.
func (in *instance) reference(path []string) *taint {
	if len(path) < 2 {
		return nil
	}
	switch path[0] {
	case "var":
		return in.descend(in.variable(path[1]), path[2:])
	case "local":
		return in.descend(in.local(path[1]), path[2:])
	case "module":
		return in.module(path[1], path[2:])
	case "data", "ephemeral", "resource":
	default: // This finds nothing for count.index, path.module and the like.
		path = slices.Concat([]string{"resource"}, path)
	}
	if len(path) < 3 {
		return nil
	}
	return in.descend(in.resource(strings.Join(path[:3], ".")), path[3:])
}
