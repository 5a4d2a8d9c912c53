package workspace

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/controller/requests"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/schedule/queue"
)

// reconcileTime bounds a reconcile, as the runtime's own limit does its part.
const reconcileTime = 2 * time.Minute

// A pass is one look at one Workspace.
type pass struct {
	*Reconciler

	id     queue.ID
	ws     scope.Workspace
	tenant v1beta1.Tenant

	// stored is the status as the API server has it.
	stored *v1beta1.WorkspaceStatus
	read   map[inputs.Reference]bool

	// confirming means that the pass is for a task whose turn has come, and
	// handedOver that the runtime has been given the Workspace.
	confirming, handedOver bool

	// owned means that the facts' record is this Workspace's, not a stand-in.
	owned    bool
	grants   policy.Set
	facts    lifecycle.Facts
	decision *lifecycle.Decision

	// expected means that whatever the runtime is told, it is no cause for its
	// backoff. saved means that the API server has the status.
	expected, saved bool
}

type passKey struct{}

// passOf returns the pass that the runtime is being run for.
func passOf(ctx context.Context) *pass {
	return ctx.Value(passKey{}).(*pass) //nolint:forcetypeassert // Only Reconcile calls the runtime.
}

// newPass reads the Workspace from the API server. From a cache it could be
// unpaused, or have a status that only seems to need no write. Another shard's is not found.
func (r *Reconciler) newPass(ctx context.Context, id queue.ID) (*pass, error) {
	ws, err := scope.Get(ctx, r.Live, id)
	if err != nil {
		return nil, err
	}
	if !r.serves(ws) {
		return nil, kerrors.NewNotFound(schema.GroupResource{Resource: "workspaces"}, id.Name)
	}
	return &pass{Reconciler: r, id: id, ws: ws, tenant: scope.Tenant(ws), stored: ws.GetStatus().DeepCopy(), read: map[inputs.Reference]bool{}}, nil
}

func (r *Reconciler) serves(ws scope.Workspace) bool {
	return ws.GetLabels()[v1beta1.LabelShard] == r.Shard
}

func (p *pass) touch(ref inputs.Reference) {
	p.read[ref] = true
	p.watches.add(p.id, ref)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, reconcileTime)
	defer cancel()
	// The cache holds all shards' Workspaces, since one may depend on another's.
	if ws, err := scope.Get(ctx, r.cache, req.NamespacedName); err == nil && !r.serves(ws) {
		r.forget(req.NamespacedName)
		return reconcile.Result{}, nil
	}
	p, err := r.newPass(ctx, req.NamespacedName)
	if kerrors.IsNotFound(err) {
		r.forget(req.NamespacedName)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	if wrote, err := p.tidy(ctx); wrote {
		return reconcile.Result{RequeueAfter: time.Millisecond}, resource.IgnoreAny(err, kerrors.IsConflict, kerrors.IsNotFound)
	}
	result, err := p.reconcile(context.WithValue(ctx, passKey{}, p))
	if kerrors.IsNotFound(err) {
		return reconcile.Result{}, nil
	}
	if err != nil || p.decision == nil {
		return result, err
	}
	r.watches.keepOnly(p.id, p.read)
	if result.Requeue && (!p.expected || !p.saved) { //nolint:staticcheck // It is how the runtime asks for backoff.
		return result, nil
	}
	wait := 2 * max(p.facts.Rules.Poll, r.Poll) // Only a safety net, so after any check that is due.
	if !p.decision.Recheck.IsZero() {
		wait = min(wait, max(time.Until(p.decision.Recheck), time.Millisecond))
	}
	result = reconcile.Result{RequeueAfter: wait, Priority: new(0)}
	if p.decision.Phase == v1beta1.PhaseReady {
		// An edit must not wait while a thousand checks that fell due together are queued.
		result.Priority = new(handler.LowPriority)
	}
	return result, nil
}

// tidy makes any write that has to come before all else.
func (p *pass) tidy(ctx context.Context) (wrote bool, err error) {
	if at := &p.ws.GetStatus().AtProvider; p.id.Namespace == "" && at.Tenant == nil {
		// Crossplane takes its labels off a resource just before deleting it.
		at.Tenant = &p.tenant
		return true, p.Live.Status().Update(ctx, p.ws)
	}
	if _, ok := p.ws.GetAnnotations()[v1beta1.AnnotationPausedBy]; ok && !meta.IsPaused(p.ws) {
		// Otherwise the next pause, whoever makes it, would be that tenant's to lift.
		return true, requests.Annotate(ctx, p.Live, p.ws, map[string]*string{v1beta1.AnnotationPausedBy: nil})
	}
	return false, nil
}

func (p *pass) reconcile(ctx context.Context) (reconcile.Result, error) {
	orphaning := meta.WasDeleted(p.ws) && !scope.Policies(p.ws).ShouldDelete()
	if others := otherFinalizers(p.ws); len(others) > 0 && !paused(p.ws) && !orphaning {
		return reconcile.Result{}, p.awaitFinalizers(ctx, others)
	}
	if !paused(p.ws) && !orphaning {
		return p.managed[scope.Of(p.id.Namespace)].Reconcile(ctx, reconcile.Request{NamespacedName: p.id})
	}

	if err := p.decide(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if !paused(p.ws) && !p.next(lifecycle.Release) {
		// The runtime would drop the finalizer under a run that still has to commit.
		return reconcile.Result{}, p.saveStatus(ctx)
	}
	_ = p.writeStatus(ctx, p.ws) // Neither a pause nor an orphan needs readable outputs.
	return p.managed[scope.Of(p.id.Namespace)].Reconcile(ctx, reconcile.Request{NamespacedName: p.id})
}

// otherFinalizers returns those that a deleted Workspace's destroy has to wait for.
func otherFinalizers(ws scope.Workspace) []string {
	if !meta.WasDeleted(ws) || !hasFinalizer(ws) {
		return nil
	}
	return slices.DeleteFunc(meta.NonGCFinalizers(&metav1.ObjectMeta{Finalizers: slices.Clone(ws.GetFinalizers())}), func(f string) bool { return f == managed.FinalizerName })
}

// awaitFinalizers says what the runtime would wait for in silence.
func (p *pass) awaitFinalizers(ctx context.Context, others []string) error {
	p.touch(inputs.Reference{Kind: v1beta1.WorkspaceKind, Namespace: p.id.Namespace, Name: p.id.Name})
	if err := p.decide(ctx); err != nil {
		return err
	}
	if p.facts.Record.Lease == nil {
		// The recheck covers a finalizer that went before the watch was in place.
		p.decision = &lifecycle.Decision{
			Phase:   v1beta1.PhasePending,
			Message: "The destroy waits for these finalizers to be removed: " + strings.Join(others, ", ") + ".",
			Recheck: time.Now().Add(time.Minute),
		}
	}
	return p.saveStatus(ctx)
}

// saveStatus writes the status on a pass that the runtime does not see.
func (p *pass) saveStatus(ctx context.Context) error {
	_ = p.writeStatus(ctx, p.ws) // Its error is about outputs, which no longer matter.
	return runtimeClient{Client: p.Live}.Status().Update(ctx, p.ws)
}

func (r *Reconciler) forget(id queue.ID) {
	r.Queue.Forget(id)
	r.Sources.Forget(id.String())
	r.watches.keepOnly(id, nil)
	r.Previews.forget(id)
	r.Metrics.Forget(id.Namespace, id.Name)
}

// next reports whether the decision's step is of a kind.
func (p *pass) next(verb lifecycle.Verb) bool {
	return p.decision.Step != nil && p.decision.Step.Verb == verb
}

// decide gathers the facts, and does all that needs no leave from the runtime.
func (p *pass) decide(ctx context.Context) error {
	if err := p.gather(ctx); err != nil {
		return err
	}
	p.decision = new(lifecycle.Decide(p.facts))
	p.Previews.note(p)
	if p.next(lifecycle.Recover) {
		if err := p.Queue.Recover(ctx, p.facts.Record); err != nil {
			return err
		}
		return p.decide(ctx)
	}

	switch step := p.decision.Step; {
	case p.decision.Cancel:
		p.Queue.CancelPlan(p.id)
	case step == nil || step.Verb == lifecycle.Release:
		p.Queue.Withdraw(p.id)
	case step.Verb == lifecycle.Act, step.Verb == lifecycle.Plan && !step.Destroy:
		p.submit()
	}
	told := *p.decision
	if p.facts.Paused {
		// A state action goes on under a pause, so it has to hear what else holds it up.
		told.Message = strings.TrimSpace(told.Message + " " + p.facts.Blocked)
	}
	return p.Requests.Answer(ctx, p.ws, p.facts.Record, &told)
}

func (p *pass) seat() queue.Seat {
	return queue.Seat{Tenant: p.tenant.Namespace, Job: p.facts.Inputs != nil && p.facts.Inputs.Config.Job != nil}
}

// submit queues the decision's step.
func (p *pass) submit() {
	r, id, uid := p.Reconciler, p.id, p.ws.GetUID()
	p.Queue.Submit(queue.Task{
		ID: id, Seat: p.seat(), Step: *p.decision.Step,
		Confirm: func(ctx context.Context) (*lifecycle.Order, error) {
			now, err := r.newPass(ctx, id)
			if kerrors.IsNotFound(err) || err == nil && now.ws.GetUID() != uid {
				return nil, nil //nolint:nilnil // There is nothing to do.
			}
			if err != nil {
				return nil, err
			}
			return now.confirm(ctx)
		},
	})
}

// confirm decides again for a task whose turn has come.
func (p *pass) confirm(ctx context.Context) (*lifecycle.Order, error) {
	p.confirming = true
	if err := p.gather(ctx); err != nil {
		return nil, err
	}
	p.facts.Activity.Running = nil // That is the task itself.
	step := lifecycle.Decide(p.facts).Step
	if step == nil || !p.owned {
		return nil, nil //nolint:nilnil // There is nothing to do.
	}
	snapshot, err := blob.OfJSON(p.facts.Inputs)
	return &lifecycle.Order{Step: *step, Facts: p.facts, Snapshot: snapshot}, err
}
