package requests

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/report"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/record"
)

var unmatched = v1beta1.ApprovalStatus{
	State:   v1beta1.ApprovalUnmatched,
	Message: "No pending plan has this id. It may have been replaced by a newer plan, or be in another namespace.",
}

type approvalReconciler struct{ *Requests }

// Reconcile marks an Approval as unmatched until a Workspace finds its plan.
func (r approvalReconciler) Reconcile(ctx context.Context, a *v1beta1.Approval) (reconcile.Result, error) {
	if a.Status.State != "" && (a.Status.Plan == nil || a.Status.Plan.ID == a.Spec.PlanID) {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, r.setApprovalStatus(ctx, a, unmatched)
}

// setApprovalStatus updates an Approval's status. Even an unmatched Approval is Ready, because
// every Approval that is kept in Git becomes unmatched when the cluster is rebuilt.
func (r *Requests) setApprovalStatus(ctx context.Context, a *v1beta1.Approval, status v1beta1.ApprovalStatus) error {
	status.Conditions = a.Status.Conditions.Done(string(status.State))
	if reflect.DeepEqual(a.Status, status) {
		return nil
	}
	a.Status = status
	return r.updateStatus(ctx, a)
}

func (r *Requests) approvals(ctx context.Context, tenant, index, value string) ([]v1beta1.Approval, error) {
	list := &v1beta1.ApprovalList{}
	err := r.client.List(ctx, list, client.MatchingFields{index: value})
	return slices.DeleteFunc(list.Items, func(a v1beta1.Approval) bool { return !r.reaches(&a, tenant) }), err
}

// Approved reports whether an Approval that reaches a tenant names a plan.
func (r *Requests) Approved(ctx context.Context, tenant, planID string) (bool, error) {
	approvals, err := r.approvals(ctx, tenant, byPlan, planID)
	return slices.ContainsFunc(approvals, func(a v1beta1.Approval) bool { return a.DeletionTimestamp == nil && !used(&a) }), err
}

// used reports whether an Approval's plan has been applied. That is final, even if the record
// is restored to before that apply.
func used(a *v1beta1.Approval) bool {
	return a.Status.State == v1beta1.ApprovalUsed && a.Status.Plan != nil && a.Status.Plan.ID == a.Spec.PlanID
}

// answerApprovals updates the status of each Approval that names one of a record's plans.
func (r *Requests) answerApprovals(ctx context.Context, ws scope.Workspace, rec *record.Record) error {
	name, owner := scope.Name(client.ObjectKeyFromObject(ws)), record.Owner{Namespace: ws.GetNamespace(), Name: ws.GetName()}
	answers := map[string]v1beta1.ApprovalStatus{}
	if p := rec.Plan; p != nil {
		answers[p.ID] = v1beta1.ApprovalStatus{
			State: v1beta1.ApprovalAccepted, Workspace: name, Plan: new(report.Summary(p.ID, p.Saved.Counts)),
			Message: p.Saved.Counts.String() + ". The apply has not started yet.",
		}
	}
	for _, p := range rec.StartedPlans {
		answers[p.ID] = v1beta1.ApprovalStatus{
			State: v1beta1.ApprovalUsed, Workspace: name, Plan: new(report.Summary(p.ID, p.Counts)),
			Message: p.Counts.String() + ". See Run " + report.RunName(owner, p.Run) + ".",
		}
	}

	var errs []error
	answer := func(index, value string, status func(*v1beta1.Approval) v1beta1.ApprovalStatus) {
		approvals, err := r.approvals(ctx, scope.Tenant(ws).Namespace, index, value)
		errs = append(errs, err)
		for i := range approvals {
			if a := &approvals[i]; !used(a) {
				errs = append(errs, r.setApprovalStatus(ctx, a, status(a)))
			}
		}
	}
	for id, status := range answers {
		answer(byPlan, id, func(*v1beta1.Approval) v1beta1.ApprovalStatus { return status })
	}
	answer(byWorkspace, name, func(a *v1beta1.Approval) v1beta1.ApprovalStatus {
		if _, known := answers[a.Spec.PlanID]; !known && a.Status.State == v1beta1.ApprovalAccepted {
			return unmatched
		}
		return a.Status
	})
	return errors.Join(errs...)
}
