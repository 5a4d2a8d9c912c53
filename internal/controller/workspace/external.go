package workspace

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/kube/report"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// connect resolves nothing, because an error here would hold up a deletion.
func (r *Reconciler) connect(ctx context.Context, ws scope.Workspace) (managed.TypedExternalClient[scope.Workspace], error) {
	p := passOf(ctx)
	p.ws = ws
	if meta.WasDeleted(ws) {
		return external{p}, nil
	}
	ws.GetObjectKind().SetGroupVersionKind(scope.Kind(p.id.Namespace))
	// The cache may not yet hold the usage that the last reconcile wrote.
	return external{p}, resource.IgnoreAny(r.trackUsage(ctx, ws), kerrors.IsAlreadyExists, kerrors.IsConflict)
}

// trackUsage records that a Workspace uses its config, so that the config cannot be deleted first.
func (r *Reconciler) trackUsage(ctx context.Context, ws scope.Workspace) error {
	switch ws := ws.(type) {
	case *v1beta1.Workspace:
		return r.usage.Track(ctx, ws)
	case *cluster.Workspace:
		return r.clusterUsage.Track(ctx, ws)
	}
	return nil
}

// external is the client that crossplane-runtime calls. It translates a decision into the
// runtime's terms.
type external struct{ pass *pass }

var upToDate = managed.ExternalObservation{ResourceExists: true, ResourceUpToDate: true}

// Observe queues a plan when one is due, and tells the runtime whether there is one to apply.
func (e external) Observe(ctx context.Context, ws scope.Workspace) (managed.ExternalObservation, error) {
	p := e.pass
	if !hasFinalizer(ws) && !meta.WasDeleted(ws) {
		// Anything stored before the finalizer is in place could be left behind. The runtime adds it next.
		p.decision = &lifecycle.Decision{Recheck: time.Now()}
		return upToDate, nil
	}
	if err := p.decide(ctx); err != nil {
		return managed.ExternalObservation{}, err
	}
	outputsErr := p.setStatus(ctx)
	switch d, facts := p.decision, &p.observed.facts; {
	case d.Step.Is(lifecycle.Release):
		return managed.ExternalObservation{}, nil
	case d.Failing():
		p.knownState = true
		return managed.ExternalObservation{}, errors.New(d.Message)
	case facts.Deleting:
		return managed.ExternalObservation{ResourceExists: true}, nil
	case d.Step.Is(lifecycle.Apply) && !facts.Activity.Queued.Is(lifecycle.Apply):
		return managed.ExternalObservation{ResourceExists: facts.Record.State.Exists}, nil
	}
	// A problem with the outputs is shown, but holds up no apply.
	p.knownState = run.ClassOf(outputsErr) == run.Blocked
	return upToDate, outputsErr
}

// Create queues the first apply.
func (e external) Create(context.Context, scope.Workspace) (managed.ExternalCreation, error) {
	e.pass.submit()
	return managed.ExternalCreation{}, nil
}

// Update queues a later apply.
func (e external) Update(context.Context, scope.Workspace) (managed.ExternalUpdate, error) {
	e.pass.submit()
	return managed.ExternalUpdate{}, nil
}

// Delete queues the destroy plan or its apply, whichever is next.
func (e external) Delete(context.Context, scope.Workspace) (managed.ExternalDelete, error) {
	e.pass.knownState = true
	if step := e.pass.decision.Step; step.Is(lifecycle.Plan) || step.Is(lifecycle.Apply) {
		e.pass.submit()
	}
	return managed.ExternalDelete{}, nil
}

// Disconnect has nothing to close.
func (external) Disconnect(context.Context) error { return nil }

// finalizer gives up the Workspace's record before the Workspace goes.
type finalizer struct {
	resource.Finalizer
}

func (f finalizer) RemoveFinalizer(ctx context.Context, obj resource.Object) error {
	p := passOf(ctx)
	r := p.reconciler
	if owned := p.observed.records.Owned; owned != nil {
		if err := r.records.release(ctx, p.ws, owned); err != nil {
			return err
		}
	} else if named := p.observed.records.Named; named != nil && named.Owner != nil {
		r.log.Info("A Workspace goes whose state belongs to another; nothing is destroyed", "namespace", p.id.Namespace, "name", p.id.Name, "owner", named.Owner.Name)
	} else if p.storedStatus.AtProvider.ResourceCount > 0 && hasFinalizer(p.ws) {
		r.log.Info("A Workspace that had resources goes without a record of them; nothing is destroyed", "namespace", p.id.Namespace, "name", p.id.Name)
		r.opts.Events.Event(obj, report.Warning(reason.NoRecord, "the store has no usable record of this Workspace, so any resources that remain are left as they are"))
	}
	return f.Finalizer.RemoveFinalizer(ctx, obj)
}

func hasFinalizer(ws scope.Workspace) bool {
	return meta.FinalizerExists(ws, managed.FinalizerName)
}

// otherFinalizers returns the finalizers that the runtime waits for before it destroys.
func otherFinalizers(ws scope.Workspace) []string {
	if !meta.WasDeleted(ws) || !hasFinalizer(ws) {
		return nil
	}
	all := meta.NonGCFinalizers(&metav1.ObjectMeta{Finalizers: slices.Clone(ws.GetFinalizers())})
	return slices.DeleteFunc(all, func(f string) bool { return f == managed.FinalizerName })
}

// isPaused also counts management policies that the runtime refuses to work under.
func isPaused(ws scope.Workspace) bool {
	allowed := scope.Policies(ws)
	return meta.IsPaused(ws) || allowed.IsPaused() || allowed.Validate() != nil
}
