package runner

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/install"
	"github.com/provideriac/provider-iac/internal/tf/providers"
)

// A Supply gives one run its engine and its providers, on disk.
type Supply interface {
	Engine(ctx context.Context) (install.Binary, error)
	Providers(ctx context.Context, req providers.Request) (providers.Result, error)
}

// findEngine sets the run's.
func (e *execution) findEngine(ctx context.Context) (err error) {
	if e.opts.Supply != nil {
		e.binary, err = e.opts.Supply.Engine(ctx)
		return err
	}
	e.usage.acquire(string(e.dir), e.req.Kind == run.KindPlan && !e.req.Plan.OnlyIfChanged, func() []string {
		e.binary, err = e.opts.Engines.Find(ctx, e.in.Engine.Name, e.in.Engine.Version)
		return []string{filepath.Dir(e.binary.Path)}
	})
	return err
}

// Supply returns this runner's caches, for a run that takes place elsewhere. Its
// methods are for one goroutine at a time, and Engine comes first.
func (r *Runner) Supply(req run.Request) Supply {
	return supplier{r.newExecution(req, nil)}
}

type supplier struct{ *execution }

func (s supplier) Engine(ctx context.Context) (install.Binary, error) {
	if err := s.findEngine(ctx); err != nil {
		return install.Binary{}, s.explain(err)
	}
	return s.binary, nil
}

// Providers checks the grants again, since the asker's pod may be a tenant's, and
// the install can use the platform's logins.
func (s supplier) Providers(ctx context.Context, req providers.Request) (providers.Result, error) {
	if err := CheckProviders(&s.req, slices.Sorted(maps.Keys(req.Providers))); err != nil {
		return providers.Result{}, err
	}
	defer s.take(s.req.Folder).Unlock()
	req.Scope, req.Init = s.pluginScope(), s.installProviders
	installed, err := s.ensure(ctx, req)
	if err != nil {
		return installed, s.explain(err)
	}
	return installed, nil
}

// CheckProviders refuses those that a run elsewhere has no grant for.
func CheckProviders(req *run.Request, addresses []string) error {
	if req.UsesAppliedCode {
		applied := slices.Concat(req.Code.Requirements.Providers, req.Code.Requirements.StateOnlyProviders)
		addresses = slices.DeleteFunc(slices.Clone(addresses), func(a string) bool { return slices.Contains(applied, a) })
	}
	if len(addresses) == 0 {
		return nil
	}
	return policy.CheckRequirements(req.Grants, run.Requirements{Providers: addresses})
}
