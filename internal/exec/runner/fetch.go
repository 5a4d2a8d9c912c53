package runner

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tarball"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
	"github.com/provideriac/provider-iac/internal/tf/modules"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// A permit checks an address against the grants.
type permit func(address.Address) (anyCommit bool, err error)

// withScratch lends a folder that module code cannot reach, since keys go there.
func (e *execution) withScratch(use func(dir string) error) error {
	dir := e.dir.path("fetch")
	if err := renew(dir); err != nil {
		return err
	}
	defer removeAll(dir) //nolint:errcheck // The next use tries again.
	return use(dir)
}

func (e *execution) probe(ctx context.Context, a address.Address, access fetch.Access) (revision string, err error) {
	err = e.withScratch(func(dir string) error {
		revision, err = fetch.Probe(ctx, a, access, dir)
		return err
	})
	return revision, err
}

// fetch gets a package if it is allowed. A range of versions is resolved first, so
// that the version that is checked is the one that is fetched.
func (e *execution) fetch(ctx context.Context, a address.Address, access fetch.Access, dst string, allowed permit) (got fetch.Fetched, err error) {
	if access.AnyCommit, err = allowed(a); err != nil {
		return got, err
	}
	if a.Kind == address.Registry {
		if a.Ref, err = e.probe(ctx, a, access); err != nil {
			return got, err
		}
		if _, err = allowed(a); err != nil {
			return got, err
		}
	}
	err = e.withScratch(func(dir string) error {
		got, err = fetch.Fetch(ctx, a, access, dst, dir)
		return err
	})
	return got, err
}

func (e *execution) fetchRoot(ctx context.Context) error {
	fetched, err := e.fetch(ctx, *e.in.Source, e.access(), e.dir.source(), func(a address.Address) (bool, error) {
		a.Subdir = e.in.RootAddress().Subdir
		return policy.CheckRoot(e.req.Grants, a)
	})
	if err != nil {
		return err
	}
	code := &e.holds.code
	code.Origin, code.Revision, code.Subdir = e.in.Source.String(), fetched.Revision, fetched.Subdir
	code.Source, err = e.keep(e.dir.source())
	return err
}

// nestedModules restores the modules that the root calls, and fetches any that
// are new or changed. Neither an apply nor a destroy fetches.
func (e *execution) nestedModules(ctx context.Context, stored *run.Code) error {
	h := e.holds
	if !h.config.HasModuleCalls {
		return nil
	}
	dir := filepath.Join(e.rootDir(), ".terraform", "modules")
	if stored != nil && stored.Modules != nil {
		if err := tarball.Unpack(ctx, e.opts.Blobs, stored.Modules, dir, nil); err != nil {
			return err
		}
		if e.req.Apply != nil || e.req.UsesAppliedCode {
			h.code.Modules, h.code.Requirements.Modules = stored.Modules, stored.Requirements.Modules
			return nil
		}
	}
	err := e.install(ctx)
	if err == nil {
		err = fetch.CheckTree(e.dir.source())
	}
	if err != nil {
		return err
	}
	if h.code.Requirements.Modules, err = modules.List(e.dir.source(), h.root, e.tofu()); err != nil {
		return err
	}
	h.code.Modules, err = e.keep(dir)
	return err
}

func (e *execution) install(ctx context.Context) error {
	access := e.access()
	if e.in.Source != nil {
		access = access.With(*e.in.Source)
	}
	complete, err := modules.Install(ctx, modules.Request{
		Tree: e.dir.source(), Root: e.holds.root, Tofu: e.tofu(), VarFiles: e.varFiles, Env: e.box.Env,
		Fetch: func(ctx context.Context, key string, a address.Address, dst string) (fetch.Fetched, error) {
			return e.fetch(ctx, a, access, dst, func(a address.Address) (bool, error) {
				return policy.CheckNested(e.req.Grants, run.NestedModule{Key: key, Address: &a})
			})
		},
	})
	if err != nil || complete {
		return err
	}
	return e.get(ctx, access)
}

// get has the engine install the modules that only it can. Their addresses can
// read files, so it gets no key of the platform's.
func (e *execution) get(ctx context.Context, access fetch.Access) error {
	h := e.holds
	if access = (fetch.Access{Env: access.Env, GitCredentials: access.GitCredentials, SSHKey: access.SSHKey}); e.in.Config.Shared {
		access.GitCredentials = nil
	}
	return e.withScratch(func(dir string) error {
		git, err := fetch.GitEnv(access, dir)
		if err != nil {
			return err
		}
		if err := h.cli.Get(ctx, e.moduleBox(access.Env).Writing(dir).With(git).With(h.cli.EarlyVariables(e.varFiles))); err != nil {
			return err
		}
		if err := fetch.CheckTree(e.dir.source()); err != nil {
			return err
		}
		return errors.Join(tfconfig.Prune(e.dir.source(), h.root, e.tofu()), fetch.Strip(filepath.Join(e.rootDir(), ".terraform", "modules")))
	})
}
