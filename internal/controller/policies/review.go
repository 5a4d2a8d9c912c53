package policies

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/policy"
)

// reviewLife is how long a ModuleReview is kept. It is short because the answer is never updated.
const reviewLife = 10 * time.Minute

type reviewer struct{ client client.Client }

func (r reviewer) Reconcile(ctx context.Context, review *v1beta1.ModuleReview) (reconcile.Result, error) {
	left := time.Until(review.CreationTimestamp.Add(reviewLife))
	switch {
	case left <= 0:
		return reconcile.Result{}, client.IgnoreNotFound(r.client.Delete(ctx, review))
	case review.Status.Conditions != nil: // It has been answered.
		return reconcile.Result{RequeueAfter: left}, nil
	}
	tenant, all, err := Gather(ctx, r.client, review.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	review.Status = policy.Review(tenant, all, &review.Spec)
	review.Status.Conditions = review.Status.Conditions.Done("Answered")
	return reconcile.Result{}, client.IgnoreNotFound(r.client.Status().Update(ctx, review))
}
