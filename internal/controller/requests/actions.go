package requests

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/lifecycle"
	"github.com/provideriac/provider-iac/internal/store"
)

// Target returns the Workspace that an action names.
func Target(a *v1beta1.WorkspaceAction) client.ObjectKey {
	return client.ObjectKey{Namespace: cmp.Or(a.Spec.WorkspaceRef.Namespace, a.Namespace), Name: a.Spec.WorkspaceRef.Name}
}

type actionReconciler struct{ *Requests }

// Reconcile gives a new action its first status.
func (r actionReconciler) Reconcile(ctx context.Context, a *v1beta1.WorkspaceAction) (reconcile.Result, error) {
	switch {
	case a.Status.Result != "":
		return reconcile.Result{}, nil
	case r.reaches(a, Target(a).Namespace):
		a.Status = v1beta1.WorkspaceActionStatus{Result: v1beta1.ActionPending, Message: "Waiting for Workspace " + Target(a).String() + " to exist."}
	default:
		a.Status = v1beta1.WorkspaceActionStatus{Result: v1beta1.ActionFailed, Message: "Only an action in the provider's namespace can reach another namespace."}
	}
	return reconcile.Result{}, r.settle(ctx, a)
}

func (r *Requests) openActions(ctx context.Context, ws client.ObjectKey) ([]v1beta1.WorkspaceAction, error) {
	list := &v1beta1.WorkspaceActionList{}
	err := r.client.List(ctx, list, client.MatchingFields{byWorkspace: ws.String()})
	open := slices.DeleteFunc(list.Items, func(a v1beta1.WorkspaceAction) bool {
		return !r.reaches(&a, ws.Namespace) || a.DeletionTimestamp != nil || a.Status.Result != "" && a.Status.Result != v1beta1.ActionPending
	})
	slices.SortFunc(open, func(a, b v1beta1.WorkspaceAction) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return open, err
}

// Actions returns those for a Workspace that have no result yet, oldest first.
func (r *Requests) Actions(ctx context.Context, ws client.ObjectKey) ([]lifecycle.Action, error) {
	open, err := r.openActions(ctx, ws)
	actions := make([]lifecycle.Action, len(open))
	for i, a := range open {
		actions[i] = lifecycle.Action{UID: string(a.UID), Namespace: a.Namespace, Name: a.Name, Spec: a.Spec}
	}
	return actions, err
}

// Answer brings up to date the statuses of all requests to a Workspace.
func (r *Requests) Answer(ctx context.Context, ws client.ObjectKey, rec *store.Record, d *lifecycle.Decision) error {
	open, err := r.openActions(ctx, ws)
	errs := []error{err, r.answerApprovals(ctx, ws, rec)}
	for i := range open {
		a := &open[i]
		status := v1beta1.WorkspaceActionStatus{Result: v1beta1.ActionPending, Message: "The Workspace is " + string(d.Phase) + "."}
		switch outcome := rec.Outcome(string(a.UID)); {
		case outcome != nil && outcome.Failed:
			status = v1beta1.WorkspaceActionStatus{Result: v1beta1.ActionFailed, Message: outcome.Message}
		case outcome != nil:
			status = v1beta1.WorkspaceActionStatus{Result: v1beta1.ActionSucceeded, Message: outcome.Message}
		case d.Message != "":
			status.Message += " " + d.Message
		}
		if a.Status != status {
			a.Status = status
			errs = append(errs, r.settle(ctx, a))
		}
	}
	return errors.Join(errs...)
}
