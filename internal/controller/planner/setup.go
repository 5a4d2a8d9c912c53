// Package planner is the controller of BranchPlanners. It polls a forge, previews each open pull
// request against the Workspaces that it affects, and posts a comment and a commit status.
//
// A reconcile never waits for a preview. The preview runs in the background, and marks its pull
// request dirty when it ends, as a webhook does. The state has three levels: a plannerState holds a
// pullState for each pull request, which holds a preview for each Workspace.
package planner

import (
	"context"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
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

// Options are the controller's dependencies.
type Options struct {
	// Live reads from the API server, never from a cache.
	Live client.Client

	Previews *workspace.Previews
	Sources  *fetch.Watcher
	Webhooks *Webhooks

	// Namespace is where the provider runs, and Shard is its --shard flag.
	Namespace, Shard string
}

type reconciler struct {
	Options

	cache client.Reader
	log   logr.Logger

	// leaderCtx ends when this process stops being the leader, which cancels all previews.
	leaderCtx context.Context //nolint:containedctx // Previews outlive the reconcile that starts them.
	queue     workqueue.TypedRateLimitingInterface[reconcile.Request]

	mu     sync.Mutex
	states map[client.ObjectKey]*plannerState
}

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, o Options) error {
	r := &reconciler{Options: o, cache: mgr.GetCache(), log: mgr.GetLogger().WithName("planner"), states: map[client.ObjectKey]*plannerState{}}
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1beta1.BranchPlanner{}, builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}))).
		WatchesMetadata(&corev1.Secret{}, handler.EnqueueRequestsFromMapFunc(r.plannersUsing)).
		WatchesRawSource(ctrlsource.Func(r.start)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

// start is called once this process is the leader, before the first reconcile.
func (r *reconciler) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	r.leaderCtx, r.queue = ctx, queue
	r.Webhooks.leader.Store(r)
	context.AfterFunc(ctx, func() { r.Webhooks.leader.CompareAndSwap(r, nil) })
	go r.enqueueRunOwners(ctx)
	return nil
}

// enqueueRunOwners reconciles each planner that has Runs, so that the Runs are removed if the
// planner was deleted while there was no leader.
func (r *reconciler) enqueueRunOwners(ctx context.Context) {
	runs := runMetadataList()
	if err := r.Live.List(ctx, runs, client.HasLabels{v1beta1.LabelPlanner, v1beta1.LabelPlannerNamespace}); err != nil && ctx.Err() == nil {
		r.log.Error(err, "Cannot look for the Runs of deleted BranchPlanners")
	}
	for i := range runs.Items {
		labels := runs.Items[i].Labels
		r.enqueue(client.ObjectKey{Namespace: labels[v1beta1.LabelPlannerNamespace], Name: labels[v1beta1.LabelPlanner]})
	}
}

func (r *reconciler) enqueue(key client.ObjectKey) {
	r.queue.Add(reconcile.Request{NamespacedName: key})
}

func (r *reconciler) plannersUsing(ctx context.Context, secret client.Object) (reqs []reconcile.Request) {
	planners := &v1beta1.BranchPlannerList{}
	_ = r.cache.List(ctx, planners, client.InNamespace(secret.GetNamespace())) // The next poll reads the Secret too.
	for i := range planners.Items {
		if p := &planners.Items[i]; p.Spec.SecretRef.Name == secret.GetName() {
			reqs = append(reqs, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(p)})
		}
	}
	return reqs
}
