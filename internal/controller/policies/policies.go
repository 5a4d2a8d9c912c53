// Package policies reports on each ModulePolicy whether it is well formed, and
// answers ModuleReviews.
package policies

import (
	"context"
	"errors"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const maxMessage = 4 << 10

// Setup adds the controllers to a manager.
func Setup(mgr ctrl.Manager) error {
	c := mgr.GetClient()
	return errors.Join(
		ctrl.NewControllerManagedBy(mgr).For(&v1beta1.ModulePolicy{}).Complete(reconcile.AsReconciler(c, reconciler{c})),
		ctrl.NewControllerManagedBy(mgr).For(&v1beta1.ModuleReview{}).Complete(reconcile.AsReconciler(c, reviewer{c})),
	)
}

// Gather returns what a namespace's grants are computed from. The policies belong to the cache, and
// must not be changed. A missing namespace is no error, because a claim's Workspace can outlive it.
func Gather(ctx context.Context, cache client.Reader, name string) (policy.Tenant, []v1beta1.ModulePolicy, error) {
	namespace := &metav1.PartialObjectMetadata{}
	namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
	if err := cache.Get(ctx, client.ObjectKey{Name: name}, namespace); client.IgnoreNotFound(err) != nil {
		return policy.Tenant{}, nil, err
	}
	all := &v1beta1.ModulePolicyList{}
	err := cache.List(ctx, all, client.UnsafeDisableDeepCopy)
	return policy.Tenant{Name: name, Labels: namespace.Labels, Annotations: namespace.Annotations, Absent: namespace.UID == ""}, all.Items, err
}

type reconciler struct{ client client.Client }

func (r reconciler) Reconcile(ctx context.Context, p *v1beta1.ModulePolicy) (reconcile.Result, error) {
	ready, synced := xpv2.Available(), xpv2.ReconcileSuccess()
	if problems := policy.Problems(&p.Spec); len(problems) > 0 {
		ready = xpv2.Condition{
			Type: xpv2.TypeReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now(),
			Reason: "BadPattern", Message: run.Truncate(strings.Join(problems, " "), maxMessage),
		}
		// Argo CD uses the Synced condition to mark an object as degraded.
		synced = ready
		synced.Type = xpv2.TypeSynced
	}
	before := p.DeepCopy()
	p.Status.SetConditions(ready.WithObservedGeneration(p.Generation), synced.WithObservedGeneration(p.Generation))
	if p.Status.Equal(&before.Status.ConditionedStatus) {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(r.client.Status().Patch(ctx, p, client.MergeFrom(before)))
}
