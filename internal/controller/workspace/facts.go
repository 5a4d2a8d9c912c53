package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
)

// gather fills in the facts. What a person has to mend becomes a fact, and what
// may pass by itself an error.
func (p *pass) gather(ctx context.Context) error {
	f := &p.facts
	*f = lifecycle.Facts{
		Now:      time.Now(),
		Name:     p.id.Name,
		Tenant:   p.tenant,
		Activity: p.Queue.Activity(p.id),
		Paused:   paused(p.ws),
		Deleting: meta.WasDeleted(p.ws),
		Rules:    p.baseRules(),
	}
	f.Request, _ = meta.GetReconcileRequest(p.ws)

	err := p.gatherRecord(ctx)
	if err == nil {
		err = p.gatherGrants(ctx)
	}
	if err == nil {
		err = p.gatherInputs(ctx)
	}
	if errors.Is(err, errNoOutput) || errors.Is(err, errNoArtifact) {
		err = nil
	}
	if class := run.ClassOf(err); class == run.Blocked || class == run.Refused || errors.Is(err, store.ErrUnreadable) || errors.Is(err, blob.ErrDamaged) {
		f.Blocked, f.Inputs, err = err.Error(), nil, nil
	}
	p.authoriseActions()
	p.followSource()
	return err
}

func (p *pass) gatherRecord(ctx context.Context) error {
	f := &p.facts
	actions, err := p.Requests.Actions(ctx, p.ws)
	if err != nil {
		return err
	}
	// A Workspace that starts out paused has no finalizer, and gets a record only
	// if a state is to be brought in.
	claim := !p.confirming && !f.Deleting && (!f.Paused || len(actions) > 0)
	f.Record, err = p.record(ctx, claim)
	if p.owned = f.Record != nil; !p.owned {
		f.Record, f.Unreadable = &record.Record{}, errors.Is(err, store.ErrUnreadable)
		return err
	}
	f.Actions = actions
	if f.Record.Lease != nil && (f.Activity.Running == nil || p.confirming) {
		if f.LeaseExpired, err = p.expired(ctx, f.Record); err != nil {
			return err
		}
	}
	for _, spent := range f.Record.StartedPlans {
		p.touch(planReference(spent.ID))
	}
	if plan := f.Record.Plan; plan != nil {
		p.touch(planReference(plan.ID))
		f.Approved, err = p.Requests.Approved(ctx, p.tenant.Namespace, plan.ID)
	}
	return err
}

// expired reports whether a lease is a dead run's. An apply in a Job is alive for as
// long as its pod is, whatever became of the provider that started it.
func (p *pass) expired(ctx context.Context, r *record.Record) (bool, error) {
	if !r.Lease.InJob() {
		return p.Queue.Expired(p.id, *r.Lease), nil
	}
	if p.confirming || p.Queue.Resume(r) || !p.Queue.Expired(p.id, *r.Lease) {
		return false, nil
	}
	alive, err := p.Alive(ctx, r.Key.Tenant, r.Lease.Job)
	return !alive && err == nil, err
}

func (p *pass) gatherInputs(ctx context.Context) error {
	f := &p.facts
	if f.Deleting && (!f.Rules.MayDelete || !lifecycle.NeedsDestroy(f.Record)) {
		return nil
	}
	resolver := p.resolver()
	resolve := p.presentInputs
	if f.Deleting {
		resolve = p.destroyInputs
	}
	in, err := resolve(ctx, resolver)
	if err != nil {
		return err
	}
	if err := p.checkSandbox(in); err != nil {
		return err
	}
	if err := cmp.Or(p.authorise(in), completeRules(&f.Rules, p.ws.GetParameters(), in)); err != nil {
		return err
	}
	f.Inputs, f.Digests = in, in.Digests()
	return nil
}

// checkSandbox refuses a run in this pod if it would have none.
func (p *pass) checkSandbox(in *run.Inputs) error {
	if p.Refusal != "" && in.Config.Job == nil {
		return run.Blockedf(reason.SandboxUnavailable, "%s", p.Refusal)
	}
	return nil
}

func (p *pass) resolver() *inputs.Resolver {
	return &inputs.Resolver{Reader: p.Live, Flux: p.flux, Touch: p.touch, Output: p.output, CLIConfig: p.CLIConfig, Namespace: p.Namespace}
}

func (p *pass) presentInputs(ctx context.Context, resolver *inputs.Resolver) (*run.Inputs, error) {
	if p.NoFlux && p.ws.GetParameters().Source == v1beta1.ModuleSourceFlux {
		return nil, run.Blockedf(reason.FluxSourceUnusable, "This provider takes no Flux sources. An administrator can turn them on with the chart's fluxStorageURL, or by taking away --no-flux-sources.")
	}
	var err error
	if p.facts.Waiting, err = p.awaitDependencies(ctx); err != nil {
		return nil, err
	}
	in, err := resolver.Resolve(ctx, p.ws)
	if err == nil {
		err = p.awaitArtifact(in)
	}
	if err != nil {
		return nil, err
	}
	if in.DefaultEngine {
		err = lifecycle.CheckEngine(p.facts.Record, &in.Inputs)
	}
	return &in.Inputs, err
}

// destroyInputs need nothing that can be deleted with the Workspace.
func (p *pass) destroyInputs(ctx context.Context, resolver *inputs.Resolver) (*run.Inputs, error) {
	r := p.facts.Record
	last, err := blob.ReadJSON[*run.Inputs](ctx, p.Store, r.Snapshot.Inputs)
	if err != nil {
		return nil, err
	}
	if p.facts.Waiting, err = p.awaitDependents(ctx); err != nil {
		return nil, err
	}
	if kind, name := scope.Config(p.ws); r.DestroyPrevented && kind == last.Config.Kind && name == last.Config.Name {
		// New code gets no credentials that have been withdrawn.
		present, err := resolver.Resolve(ctx, p.ws)
		if err == nil {
			err = p.awaitArtifact(present)
		}
		if err != nil {
			return nil, fmt.Errorf("after prevent_destroy, destroy needs the Workspace's present inputs: %w", err)
		}
		p.facts.PresentCode, last.SourceKey = true, present.SourceKey
		if err := inputs.TakeCode(last, p.ws.GetParameters()); err != nil {
			return nil, err
		}
		last.Source, last.Artifact, last.Pinned = present.Source, present.Artifact, present.Pinned
	}
	applied, wasJob := policy.Steering(last), last.Config.Job != nil
	if err := resolver.ForDestroy(ctx, p.ws, last); err != nil {
		return nil, err
	}
	if wasJob && last.Config.Job == nil {
		if err := p.grants.CheckLocalDestroy(last); err != nil {
			return nil, err
		}
	}
	return last, p.grants.CheckDestroy(applied, last)
}

// followSource has the source polled for as long as a new revision would matter.
func (p *pass) followSource() {
	f := &p.facts
	if f.Inputs == nil || !f.Inputs.FollowsSource() || f.Paused || f.Deleting && !f.PresentCode {
		p.Sources.Forget(p.id.String())
		return
	}
	if a := f.Inputs.Artifact; a != nil {
		p.Sources.Forget(p.id.String()) // Flux does the polling.
		f.Revision = a.Version()
		return
	}
	// Polling is done in this pod, where a Job's tenant may run nothing.
	r, id, steers := p.Reconciler, p.id, policy.AllowsTenantCode(f.Grants) && f.Inputs.Config.Job == nil
	f.Revision = p.Sources.Watch(id.String(), *f.Inputs.Source, fetch.AccessFor(f.Inputs, p.CLIConfig, steers), func() { r.wake(id) })
}

// paused includes management policies that the runtime refuses to work under.
func paused(ws scope.Workspace) bool {
	allowed := scope.Policies(ws)
	return meta.IsPaused(ws) || allowed.IsPaused() || allowed.Validate() != nil
}
