// Package policies reports on each ModulePolicy whether it is well formed.
package policies

import (
	"context"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/policy"
	"github.com/provideriac/provider-iac/internal/run"
)

const maxMessage = 4 << 10

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&v1beta1.ModulePolicy{}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), reconciler{mgr.GetClient()}))
}

type reconciler struct{ client client.Client }

func (r reconciler) Reconcile(ctx context.Context, p *v1beta1.ModulePolicy) (reconcile.Result, error) {
	ready, synced := xpv2.Available(), xpv2.ReconcileSuccess()
	if problems := policy.Problems(&p.Spec); len(problems) > 0 {
		ready = xpv2.Condition{
			Type: xpv2.TypeReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now(),
			Reason: "BadPattern", Message: run.Cut(strings.Join(problems, " "), maxMessage),
		}
		// Argo CD calls an object degraded by this condition.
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
