// Package modules installs the modules that a root module calls, as the engine's get would.
// So each is checked before it is fetched, and no key reaches a process that evaluates a tenant's code.
//
// Calls may go 32 deep and number 2,000. The tree with all its packages stays within the limits of a source.
package modules

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

const (
	maxDepth = 32
	maxCalls = 2000
)

var (
	errName      = errors.New("its name is not valid: start with a letter or underscore, and use only letters, digits, underscores and dashes")
	errNoSource  = errors.New("it has no source: set one")
	errRecursion = errors.New("it leads back to a module that calls it, which would never end: remove the call")
	errTooDeep   = fmt.Errorf("modules are nested deeper than the limit of %d: look for one that calls itself", maxDepth)
	errTooMany   = fmt.Errorf("there are more module calls than the limit of %d: split the Workspace", maxCalls)
)

// A Request names a root module, and says how to fetch for it.
type Request struct {
	// Tree is an absolute path, and Root a slash path inside it.
	Tree, Root string
	Tofu       bool

	// VarFiles are absolute paths of tfvars files (HCL, or JSON by suffix) in rising precedence,
	// and Env holds TF_VAR_*. Computed sources need them.
	VarFiles []string
	Env      map[string]string

	// Fetch puts a package into dst, which does not exist yet. For a registry module Ref is the call's constraint,
	// and the revision is the version chosen. It never sees a package that is kept, or a second call
	// of the same one, though that may name another folder in it: List has them all.
	Fetch func(ctx context.Context, key string, a address.Address, dst string) (fetch.Fetched, error)
}

// Install brings .terraform/modules in line with the calls, at any depth. It is not complete if a call is left for the
// engine's get: one whose address source.Parse cannot read, or is computed in a way that only the engine knows.
// What the engine installed for such a call stays.
func Install(ctx context.Context, r Request) (complete bool, err error) {
	root, err := tfconfig.OpenRoot(r.Tree, r.Root, r.Tofu)
	if err != nil {
		return false, err
	}
	scope, err := root.Scope(r.VarFiles, r.Env)
	if err != nil {
		return false, err
	}
	before, err := root.Installed()
	if err != nil {
		return false, err
	}
	calls := scope.Calls()
	if len(calls) == 0 && before == nil {
		return true, nil
	}
	packages, err := root.Packages()
	if err != nil {
		return false, err
	}
	defer packages.Close()
	// After a failure, the old list would vouch for packages that have since been replaced.
	if err := packages.RemoveAll(tfconfig.ListFile); err != nil {
		return false, err
	}

	in := &installer{Request: r, root: root, packages: packages, before: before, fetched: map[address.Address]fetched{}}
	top := caller{Installed: tfconfig.Installed{Dir: "."}, scope: scope}
	in.after = []tfconfig.Installed{top.Installed}
	if err := in.visit(ctx, top, calls); err != nil {
		return false, err
	}
	if err := root.SetInstalled(in.after); err != nil {
		return false, err
	}
	return !in.incomplete, nil
}

type installer struct {
	Request

	root     tfconfig.Root
	packages *os.Root

	before, after []tfconfig.Installed
	fetched       map[address.Address]fetched // by address with no folder
	calls         int
	incomplete    bool
}

// A caller is a module that is in place.
type caller struct {
	tfconfig.Installed

	scope *tfconfig.Scope
	// pkg is the key of the call whose package holds it, and empty in the root's own source.
	pkg   string
	depth int
	// chain is what led here since the last computed call, which could end a recursion.
	chain []identity
}

// An identity is a local module's Dir, or a remote one's address.
type identity struct {
	dir     string
	address address.Address
}

func (c caller) keyOf(name string) string {
	if c.Key == "" {
		return name
	}
	return c.Key + "." + name
}

func (in *installer) visit(ctx context.Context, from caller, calls []tfconfig.Call) error {
	if err := in.dropUncalled(from, calls); err != nil {
		return err
	}
	for _, call := range calls {
		if err := ctx.Err(); err != nil {
			return err
		}
		child, err := in.follow(ctx, from, call)
		if err != nil {
			return fmt.Errorf("%s: module %q: %w", call.Position, from.keyOf(call.Name), err)
		}
		if child.scope == nil {
			continue
		}
		in.after = append(in.after, child.Installed)
		if err := in.visit(ctx, child, child.scope.Calls()); err != nil {
			return err
		}
	}
	return nil
}

// follow puts a call's module in place. The result has no scope if the call is left for the engine.
func (in *installer) follow(ctx context.Context, from caller, call tfconfig.Call) (caller, error) {
	child := caller{Installed: tfconfig.Installed{Key: from.keyOf(call.Name), Source: call.Source}, pkg: from.pkg, depth: from.depth + 1}
	switch in.calls++; {
	case !hclsyntax.ValidIdentifier(call.Name):
		return caller{}, errName
	case child.depth > maxDepth:
		return caller{}, errTooDeep
	case in.calls > maxCalls:
		return caller{}, errTooMany
	case call.Unknown:
		in.leave(child.Key)
		return caller{}, nil
	case call.Source == "":
		return caller{}, errNoSource
	}

	var id identity
	var err error
	if id.dir, err = in.root.LocalDir(from.Dir, call.Source, from.pkg); err != nil {
		return caller{}, err
	}
	if id.dir == "" {
		var readable bool
		if id.address, readable = parse(call.Source); !readable {
			in.leave(child.Key)
			return caller{}, nil
		}
	}
	if err := setVersion(&id.address, call.Version); err != nil {
		return caller{}, err
	}
	if !call.Computed {
		if slices.Contains(from.chain, id) {
			return caller{}, errRecursion
		}
		child.chain = append(slices.Clip(from.chain), id)
	}

	if id.dir != "" {
		child.Dir, err = id.dir, in.local(child.Key, id.dir)
	} else {
		child.pkg = child.Key
		child.Dir, child.Version, err = in.remote(ctx, child.Key, id.address)
	}
	if err != nil {
		return caller{}, err
	}
	folder, err := in.root.Locate(child.Dir, child.pkg)
	if err != nil {
		return caller{}, err
	}
	child.scope, err = from.scope.Enter(call.Name, folder)
	return child, err
}

// local drops what a call brought when it led somewhere else.
func (in *installer) local(key, dir string) error {
	if in.previous(key).Dir == dir {
		return nil
	}
	return in.drop(key)
}

// leave keeps what is installed for a call, for the engine to judge.
func (in *installer) leave(key string) {
	in.incomplete = true
	for _, record := range in.before {
		if under(record.Key, key) {
			in.after = append(in.after, record)
		}
	}
}

func (in *installer) previous(key string) tfconfig.Installed {
	if i := slices.IndexFunc(in.before, func(r tfconfig.Installed) bool { return r.Key == key }); i >= 0 {
		return in.before[i]
	}
	return tfconfig.Installed{}
}

// dropUncalled goes first, so that what is on its way out does not count towards the limits.
func (in *installer) dropUncalled(from caller, calls []tfconfig.Call) error {
	for _, record := range slices.Clone(in.before) {
		name, below := strings.CutPrefix(record.Key, from.keyOf(""))
		if below && hclsyntax.ValidIdentifier(name) && !slices.ContainsFunc(calls, func(c tfconfig.Call) bool { return c.Name == name }) {
			if err := in.drop(record.Key); err != nil {
				return err
			}
		}
	}
	return nil
}

// drop removes what was installed for a call and its descendants.
func (in *installer) drop(key string) error {
	var err error
	in.before = slices.DeleteFunc(in.before, func(r tfconfig.Installed) bool {
		if under(r.Key, key) {
			err = errors.Join(err, in.packages.RemoveAll(r.Key))
		}
		return under(r.Key, key)
	})
	return err
}

func under(key, ancestor string) bool {
	return key == ancestor || strings.HasPrefix(key, ancestor+".")
}
