// Package requests serves Approvals and WorkspaceActions: it finds those that
// reach a Workspace, and keeps their statuses true.
package requests

import (
	"context"
	"errors"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// The cache's indexes.
const (
	byPlan      = "plan"
	byWorkspace = "workspace"
)

// Requests reads from the manager's cache.
type Requests struct {
	client client.Client

	// admin is the provider's namespace, from which a request reaches any Workspace.
	admin string
}

// Setup adds the controllers for requests that no Workspace answers.
func Setup(ctx context.Context, mgr ctrl.Manager, adminNamespace string) (*Requests, error) {
	r := &Requests{client: mgr.GetClient(), admin: adminNamespace}
	return r, errors.Join(
		index(ctx, mgr, &v1beta1.Approval{}, byPlan, func(a *v1beta1.Approval) []string { return []string{a.Spec.PlanID} }),
		index(ctx, mgr, &v1beta1.Approval{}, byWorkspace, func(a *v1beta1.Approval) []string { return []string{a.Status.Workspace} }),
		index(ctx, mgr, &v1beta1.WorkspaceAction{}, byWorkspace, targetNames),
		ctrl.NewControllerManagedBy(mgr).For(&v1beta1.Approval{}).Complete(reconcile.AsReconciler(r.client, approvalReconciler{r})),
		ctrl.NewControllerManagedBy(mgr).For(&v1beta1.WorkspaceAction{}).
			Watches(&v1beta1.Workspace{}, handler.EnqueueRequestsFromMapFunc(r.steering)).
			Watches(&cluster.Workspace{}, handler.EnqueueRequestsFromMapFunc(r.steering)).
			Complete(reconcile.AsReconciler(r.client, actionReconciler{r})),
	)
}

func index[T client.Object](ctx context.Context, mgr ctrl.Manager, kind T, name string, values func(T) []string) error {
	return mgr.GetFieldIndexer().IndexField(ctx, kind, name, func(obj client.Object) []string {
		if typed, ok := obj.(T); ok {
			return values(typed)
		}
		return nil
	})
}

func (r *Requests) reaches(request client.Object, tenant string) bool {
	return request.GetNamespace() == tenant || request.GetNamespace() == r.admin
}

// settle takes a lost race for success: the winner's write brings another turn.
func (r *Requests) settle(ctx context.Context, request client.Object) error {
	if err := r.client.Status().Update(ctx, request); !kerrors.IsConflict(err) {
		return client.IgnoreNotFound(err)
	}
	return nil
}
