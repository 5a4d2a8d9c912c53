package loader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/exec/workdir"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
	"github.com/provideriac/provider-iac/internal/tf/modules"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// A fetcher downloads the source and the nested modules that the grants allow.
type fetcher struct {
	folder workdir.Folder
	in     *run.Inputs
	grants run.Grants
	access fetch.Access
}

// A grantCheck refuses an address that no grant covers. See policy.CheckRoot.
type grantCheck func(address.Address) (anyCommit bool, err error)

// probe asks a source for its present revision.
func (f fetcher) probe(ctx context.Context, a address.Address, access fetch.Access) (revision string, err error) {
	err = f.folder.WithScratch(func(dir string) error {
		revision, err = fetch.Probe(ctx, a, access, dir)
		return unavailable(err)
	})
	return revision, err
}

// download fetches a package into dst, and checks no grant.
func (f fetcher) download(ctx context.Context, a address.Address, access fetch.Access, dst string) (got fetch.Fetched, err error) {
	err = f.folder.WithScratch(func(dir string) error {
		got, err = fetch.Fetch(ctx, a, access, dst, dir)
		return unavailable(err)
	})
	return got, err
}

// downloadIfAllowed fetches a package if check allows it. A range of versions is resolved first,
// so that the version that is checked is the version that is fetched.
func (f fetcher) downloadIfAllowed(ctx context.Context, a address.Address, access fetch.Access, dst string, check grantCheck) (got fetch.Fetched, err error) {
	if access.AnyCommit, err = check(a); err != nil {
		return got, err
	}
	if a.Kind == address.Registry {
		if a.Ref, err = f.probe(ctx, a, access); err != nil {
			return got, err
		}
		if _, err = check(a); err != nil {
			return got, err
		}
	}
	return f.download(ctx, a, access, dst)
}

// root fetches the Workspace's source, or Flux's artifact of it.
func (f fetcher) root(ctx context.Context) (fetch.Fetched, error) {
	if a := f.in.Artifact; a != nil {
		return fetch.Fetched{Revision: a.Revision}, f.artifact(ctx, a)
	}
	return f.downloadIfAllowed(ctx, *f.in.Source, f.access, f.folder.Source(), func(a address.Address) (bool, error) {
		a.Subdir = f.in.RootAddress().Subdir
		return policy.CheckRoot(f.grants, a)
	})
}

func (f fetcher) artifact(ctx context.Context, a *run.Artifact) error {
	if a.URL == "" {
		return run.Failedf(reason.SourceUnavailable, "cannot fetch from %s: it has no artifact of its present spec; resume it, or see its status", a.Object)
	}
	if _, err := policy.CheckRoot(f.grants, f.in.RootAddress()); err != nil {
		return err
	}
	err := f.folder.WithScratch(func(dir string) error {
		return unavailable(fetch.FluxArtifact(ctx, a.URL, a.Digest, f.folder.Source(), dir))
	})
	if err != nil {
		return fmt.Errorf("%s: %w", a.Object, err)
	}
	return nil
}

// pullRequest fetches the code of a preview. It is the only fetch whose address is not checked:
// the grant is for the base branch, and allows previews of pull requests to that branch.
func (f fetcher) pullRequest(ctx context.Context, p *run.PreviewRequest) (fetch.Fetched, error) {
	access := f.access
	access.AnyCommit = true
	if p.Key != nil {
		access.Keys = slices.Concat([]address.Key{*p.Key}, access.Keys)
	}
	got, err := f.download(ctx, p.Source, access, f.folder.Source())
	if err == nil && !strings.HasSuffix(got.Revision, ":"+p.Commit) {
		return got, run.Stalef("%s is no longer, or not yet, at commit %s.", p.Source.Ref, p.Commit)
	}
	return got, err
}

// nestedModules installs the modules that the root module calls. The variables are needed for
// module sources that are computed.
func (f fetcher) nestedModules(ctx context.Context, m *Module, varFiles []string, env map[string]string) error {
	access := f.access
	if f.in.Source != nil {
		access = access.With(*f.in.Source)
	}
	complete, err := modules.Install(ctx, modules.Request{
		Tree: f.folder.Source(), Root: m.Root.Subdir, Tofu: isTofu(f.in), VarFiles: varFiles, Env: env,
		Fetch: func(ctx context.Context, key string, a address.Address, dst string) (fetch.Fetched, error) {
			return f.downloadIfAllowed(ctx, a, access, dst, func(a address.Address) (bool, error) {
				return policy.CheckNested(f.grants, run.NestedModule{Key: key, Address: &a})
			})
		},
	})
	if err != nil || complete {
		return err
	}
	return f.engineGet(ctx, m, varFiles, access)
}

// engineGet runs the engine's get, for the modules that only the engine can install. Their
// addresses can read files, so the engine is given none of the platform's keys.
func (f fetcher) engineGet(ctx context.Context, m *Module, varFiles []string, all fetch.Access) error {
	access := fetch.Access{Env: all.Env, SSHKey: all.SSHKey}
	if !f.in.Config.Shared {
		access.GitCredentials = all.GitCredentials
	}
	return f.folder.WithScratch(func(dir string) error {
		gitEnv, err := fetch.GitEnv(access, dir)
		if err != nil {
			return err
		}
		sb := f.folder.Sandbox(&f.in.Config, access.Env).Writing(dir).With(gitEnv).With(m.Engine.EarlyVariables(varFiles))
		if err := m.Engine.Get(ctx, sb); err != nil {
			return unavailable(err)
		}
		if err := fetch.CheckTree(f.folder.Source()); err != nil {
			return err
		}
		return errors.Join(tfconfig.Prune(f.folder.Source(), m.Root.Subdir, isTofu(f.in)), fetch.Strip(m.Root.Path(workdir.ModulesDir)))
	})
}

// unavailable gives a failed fetch the reason SourceUnavailable, unless the error has a class or a
// reason already, or the run was cancelled.
func unavailable(err error) error {
	if err == nil || run.ClassOf(err) != run.Failed || run.ReasonOf(err) != "" || errors.Is(err, context.Canceled) {
		return err
	}
	return unavailableError{err}
}

// An unavailableError keeps its cause, which may hold the engine's diagnostics for the log.
type unavailableError struct{ error }

func (e unavailableError) Unwrap() []error {
	return []error{run.Failedf(reason.SourceUnavailable, "%s", e.error), e.error}
}
