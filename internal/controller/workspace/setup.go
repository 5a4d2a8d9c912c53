// Package workspace joins the Workspaces of both scopes to crossplane-runtime. It
// gathers the facts, has package lifecycle decide, and hands the steps to the queue:
// a reconcile never waits for an engine.
package workspace

import (
	"cmp"
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/ratelimiter"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	ujhandler "github.com/crossplane/upjet/v2/pkg/controller/handler"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/controller/requests"
	"github.com/provideriac/provider-iac/internal/kube/flux"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/metrics"
	"github.com/provideriac/provider-iac/internal/schedule/queue"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
)

// workers is how many reconciles run at once. Each is only a few API calls.
const workers = 8

// Options are what the controller works with.
type Options struct {
	// Live reads from the API server, never from a cache.
	Live client.Client

	Store    *store.Store
	Queue    *queue.Queue
	Sources  *fetch.Watcher
	Requests *requests.Requests
	Events   event.Recorder
	Metrics  *metrics.Metrics

	// Previews, if it is set, is connected to the controller.
	Previews *Previews

	// Discard removes the run's folder of a state that has been released.
	Discard func(folder string) error

	// Alive reports whether a tenant's Job is still at work.
	Alive func(ctx context.Context, tenant, job string) (bool, error)

	// Refusal, if it is set, says why this provider can run nothing in its own pod.
	Refusal string

	// Namespace and Shard are the provider's.
	Namespace, Shard string

	Poll      time.Duration
	CLIConfig []byte

	NoFlux bool

	// FluxStorageURL, if it is set, is where Flux's artifacts have to be. SourcePoll
	// is for Flux sources that cannot be watched.
	FluxStorageURL string
	SourcePoll     time.Duration
}

// A Reconciler wraps crossplane-runtime's, which never calls a provider about a
// Workspace that is paused or being orphaned.
type Reconciler struct {
	Options

	cache   client.Reader
	log     logr.Logger
	managed map[v1beta1.WorkspaceScope]reconcile.Reconciler
	wakeups *ujhandler.EventHandler
	watches *watches
	flux    *flux.Client

	usage        *resource.ProviderConfigUsageTracker
	clusterUsage *resource.LegacyProviderConfigUsageTracker
}

// Setup adds the controller to a manager.
func Setup(ctx context.Context, mgr ctrl.Manager, o Options) error {
	log := mgr.GetLogger().WithName("workspace")
	r := &Reconciler{
		Options: o,
		cache:   mgr.GetCache(),
		log:     log,
		wakeups: ujhandler.NewEventHandler(ujhandler.WithLogger(logging.NewLogrLogger(log))),
		watches: newWatches(),

		usage:        resource.NewProviderConfigUsageTracker(mgr.GetClient(), &v1beta1.ProviderConfigUsage{}),
		clusterUsage: resource.NewLegacyProviderConfigUsageTracker(mgr.GetClient(), &cluster.ProviderConfigUsage{}),
	}
	o.Previews = cmp.Or(o.Previews, &Previews{})
	r.Previews, o.Previews.reconciler = o.Previews, r
	r.managed = map[v1beta1.WorkspaceScope]reconcile.Reconciler{
		v1beta1.ScopeNamespaced: r.newManaged(mgr, v1beta1.SchemeGroupVersion, r.usage),
		v1beta1.ScopeCluster:    r.newManaged(mgr, cluster.SchemeGroupVersion, r.clusterUsage),
	}
	if err := r.watchFlux(mgr); err != nil {
		return err
	}
	// Runs start only while this process leads.
	if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		o.Queue.Open(r.wake)
		<-ctx.Done()
		return nil
	})); err != nil {
		return err
	}
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	b := ctrl.NewControllerManagedBy(mgr).Named("workspace").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, RateLimiter: ratelimiter.NewController()})
	for _, kind := range []client.Object{&v1beta1.Workspace{}, &cluster.Workspace{}} {
		if err := mgr.GetFieldIndexer().IndexField(ctx, kind, byDependency, indexDependencies); err != nil {
			return err
		}
		b = b.Watches(kind, r.wakeups, builder.WithPredicates(resource.DesiredStateChanged())).
			Watches(kind, r.watches.handler(v1beta1.WorkspaceKind))
	}
	return b.
		Watches(&cluster.ProviderConfig{}, r.watches.handler(cluster.QualifiedConfigKind), specChanged).
		Watches(&v1beta1.ProviderConfig{}, r.watches.handler(v1beta1.ProviderConfigKind), specChanged).
		Watches(&v1beta1.ClusterProviderConfig{}, r.watches.handler(v1beta1.ClusterProviderConfigKind), specChanged).
		WatchesMetadata(&corev1.Secret{}, r.watches.handler(inputs.KindSecret)).
		WatchesMetadata(&corev1.ConfigMap{}, r.watches.handler(inputs.KindConfigMap)).
		WatchesMetadata(&corev1.Namespace{}, r.watches.handler(kindNamespace)).
		Watches(&v1beta1.ModulePolicy{}, handler.EnqueueRequestsFromMapFunc(r.watches.governed), specChanged).
		Watches(&v1beta1.Approval{}, handler.EnqueueRequestsFromMapFunc(r.watches.approved)).
		Watches(&v1beta1.WorkspaceAction{}, handler.EnqueueRequestsFromMapFunc(actedOn)).
		Complete(r)
}

// newManaged returns crossplane-runtime's reconciler for one group's Workspaces.
func (r *Reconciler) newManaged(mgr ctrl.Manager, group schema.GroupVersion, usage resource.ProviderConfigUsageCleaner) reconcile.Reconciler {
	runtime := runtimeManager{Manager: mgr, client: runtimeClient{Client: mgr.GetClient()}}
	return managed.NewReconciler(runtime, resource.ManagedKind(group.WithKind(v1beta1.WorkspaceKind)),
		managed.WithTypedExternalConnector(managed.TypedExternalConnectorFn[scope.Workspace](r.connect)),
		managed.WithManagementPolicies(),
		managed.WithDeterministicExternalName(true),
		managed.WithCreationGracePeriod(0),
		managed.WithFinalizer(finalizer{Finalizer: resource.NewAPIFinalizer(runtime.client, managed.FinalizerName)}),
		managed.WithProviderConfigUsageCleaner(usage),
		managed.WithPollInterval(r.Poll),
		managed.WithMinPollInterval(minPoll),
		managed.WithLogger(logging.NewLogrLogger(r.log)),
		managed.WithRecorder(r.Events),
	)
}

func (r *Reconciler) wake(id queue.ID) {
	r.wakeups.RequestReconcile(ujhandler.NoRateLimiter, id, nil)
}
