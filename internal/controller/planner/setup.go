// Package planner is the controller of BranchPlanners. It polls a forge, has pull
// requests previewed, and says there what came of it. A reconcile never waits for a preview.
package planner

import (
	"context"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/controller/workspace"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
)

// workers is how many planners can wait for their forges at once.
const workers = 16

// Options are what the controller works with.
type Options struct {
	// Live reads from the API server, never from a cache.
	Live client.Client

	Previews *workspace.Previews
	Sources  *fetch.Watcher
	Webhooks *Webhooks

	// Namespace and Shard are the provider's.
	Namespace, Shard string
}

type reconciler struct {
	Options

	cache client.Reader
	log   logr.Logger

	// term ends with the lead, and the previews with it.
	term  context.Context //nolint:containedctx // Previews outlive the reconcile that starts them.
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]

	mu       sync.Mutex
	sessions map[client.ObjectKey]*session
}

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, o Options) error {
	r := &reconciler{Options: o, cache: mgr.GetCache(), log: mgr.GetLogger().WithName("planner"), sessions: map[client.ObjectKey]*session{}}
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1beta1.BranchPlanner{}, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}))).
		WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.usersOf)).
		WatchesRawSource(ctrlsource.Func(r.start)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

// start comes before any reconcile.
func (r *reconciler) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	r.term, r.queue = ctx, queue
	r.Webhooks.leader.Store(r)
	context.AfterFunc(ctx, func() { r.Webhooks.leader.CompareAndSwap(r, nil) })
	go r.wakeAuthors(ctx)
	return nil
}

// wakeAuthors has the Runs removed whose planners were deleted while no provider led.
func (r *reconciler) wakeAuthors(ctx context.Context) {
	runs := &metav1.PartialObjectMetadataList{}
	runs.SetGroupVersionKind(v1beta1.SchemeGroupVersion.WithKind("RunList"))
	if err := r.Live.List(ctx, runs, client.HasLabels{v1beta1.LabelPlanner, v1beta1.LabelPlannerNamespace}); err != nil && ctx.Err() == nil {
		r.log.Error(err, "Cannot look for the Runs of deleted BranchPlanners")
	}
	for i := range runs.Items {
		labels := runs.Items[i].Labels
		r.wake(client.ObjectKey{Namespace: labels[v1beta1.LabelPlannerNamespace], Name: labels[v1beta1.LabelPlanner]})
	}
}

func (r *reconciler) wake(key client.ObjectKey) { r.queue.Add(reconcile.Request{NamespacedName: key}) }

func (r *reconciler) usersOf(ctx context.Context, secret client.Object) (reqs []reconcile.Request) {
	planners := &v1beta1.BranchPlannerList{}
	_ = r.cache.List(ctx, planners, client.InNamespace(secret.GetNamespace())) // The next poll reads the Secret too.
	users := slices.DeleteFunc(planners.Items, func(p v1beta1.BranchPlanner) bool { return p.Spec.SecretRef.Name != secret.GetName() })
	for i := range users {
		reqs = append(reqs, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&users[i])})
	}
	return reqs
}
