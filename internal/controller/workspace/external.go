package workspace

import (
	"context"
	"errors"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// connect resolves nothing, because its error would hold up a deletion.
func (r *Reconciler) connect(ctx context.Context, ws scope.Workspace) (managed.TypedExternalClient[scope.Workspace], error) {
	p := passOf(ctx)
	p.ws = ws
	if meta.WasDeleted(ws) {
		return p, nil
	}
	ws.GetObjectKind().SetGroupVersionKind(scope.Kind(p.id.Namespace))
	// The cache may not yet hold the usage that the last pass wrote.
	if err := r.track(ctx, ws); err != nil && !kerrors.IsAlreadyExists(err) && !kerrors.IsConflict(err) {
		return nil, err
	}
	return p, nil
}

// track records that a Workspace uses its config.
func (r *Reconciler) track(ctx context.Context, ws scope.Workspace) error {
	switch ws := ws.(type) {
	case *v1beta1.Workspace:
		return r.usage.Track(ctx, ws)
	case *cluster.Workspace:
		return r.clusterUsage.Track(ctx, ws)
	}
	return nil
}

var settled = managed.ExternalObservation{ResourceExists: true, ResourceUpToDate: true}

// Observe queues a plan when one is due, and reports on the last.
func (p *pass) Observe(ctx context.Context, ws scope.Workspace) (managed.ExternalObservation, error) {
	if !hasFinalizer(ws) && !meta.WasDeleted(ws) {
		// Whatever was stored before the finalizer is in place could be left behind.
		p.decision = &lifecycle.Decision{Recheck: time.Now()}
		return settled, nil
	}
	if err := p.decide(ctx); err != nil {
		return managed.ExternalObservation{}, err
	}
	statusErr := p.writeStatus(ctx, ws)
	d := p.decision
	switch {
	case p.next(lifecycle.Release):
		return managed.ExternalObservation{}, nil
	case d.Phase == v1beta1.PhaseBlocked || d.Phase == v1beta1.PhaseFailed:
		p.expected = true
		return managed.ExternalObservation{}, errors.New(d.Message)
	case p.facts.Deleting:
		return managed.ExternalObservation{ResourceExists: true}, nil
	case p.next(lifecycle.Apply) && !p.queued():
		return managed.ExternalObservation{ResourceExists: p.facts.Record.State.Exists}, nil
	}
	// Trouble with the outputs is shown, but holds up no apply.
	p.expected = run.ClassOf(statusErr) == run.Blocked
	return settled, statusErr
}

func hasFinalizer(ws scope.Workspace) bool {
	return meta.FinalizerExists(ws, managed.FinalizerName)
}

// queued reports whether the decision's step is waiting already.
func (p *pass) queued() bool {
	q := p.facts.Activity.Queued
	return q != nil && q.Verb == p.decision.Step.Verb
}

// Create queues the first apply.
func (p *pass) Create(context.Context, scope.Workspace) (managed.ExternalCreation, error) {
	p.submit()
	return managed.ExternalCreation{}, nil
}

// Update queues a later apply.
func (p *pass) Update(context.Context, scope.Workspace) (managed.ExternalUpdate, error) {
	p.submit()
	return managed.ExternalUpdate{}, nil
}

// Delete queues whichever of the destroy plan and its apply is next.
func (p *pass) Delete(context.Context, scope.Workspace) (managed.ExternalDelete, error) {
	if p.expected = true; p.decision.Step != nil {
		p.submit()
	}
	return managed.ExternalDelete{}, nil
}

// Disconnect has nothing to close.
func (p *pass) Disconnect(context.Context) error { return nil }

// finalizer gives up the Workspace's record before the Workspace goes.
type finalizer struct {
	resource.Finalizer
}

func (f finalizer) RemoveFinalizer(ctx context.Context, obj resource.Object) error {
	if p := passOf(ctx); p.owned {
		if err := p.release(ctx, p.facts.Record); err != nil {
			return err
		}
	} else if p.stored.AtProvider.ResourceCount > 0 && hasFinalizer(p.ws) {
		p.log.Info("A Workspace that had resources goes without a record of them; nothing is destroyed", "namespace", p.id.Namespace, "name", p.id.Name)
		p.Events.Event(obj, event.Warning("NoRecord", errors.New("the store has no usable record of this Workspace, so any resources that remain are left as they are")))
	}
	return f.Finalizer.RemoveFinalizer(ctx, obj)
}
