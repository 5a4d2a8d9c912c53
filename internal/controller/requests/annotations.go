package requests

import (
	"context"
	"encoding/json"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/reason"
)

// setsAnnotation reports whether an action only sets one of Crossplane's annotations. Such actions
// are for tenants that may not edit the Workspace, as with a claim.
func setsAnnotation(a *v1beta1.WorkspaceAction) bool {
	return a.Spec.Type == v1beta1.ActionReplan || a.Spec.Type == v1beta1.ActionPause || a.Spec.Type == v1beta1.ActionResume
}

// annotatingActions returns the open actions that set an annotation on a Workspace.
func (r *Requests) annotatingActions(ctx context.Context, ws client.Object) []reconcile.Request {
	list := &v1beta1.WorkspaceActionList{}
	_ = r.client.List(ctx, list, client.MatchingFields{byWorkspace: scope.Name(client.ObjectKeyFromObject(ws))}) // A cache fails only when the manager stops.
	var reqs []reconcile.Request
	for i := range list.Items {
		if a := &list.Items[i]; isOpen(a) && setsAnnotation(a) {
			reqs = append(reqs, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(a)})
		}
	}
	return reqs
}

// annotateFor takes the next step of an action: it sets the annotation, or reports that the
// annotation has taken effect. Each change of the Workspace calls it again.
func (r *Requests) annotateFor(ctx context.Context, a *v1beta1.WorkspaceAction, ws scope.Workspace) error {
	set := func(annotations map[string]*string) error {
		return resource.IgnoreAny(Annotate(ctx, r.client, ws, annotations), kerrors.IsConflict, kerrors.IsNotFound)
	}
	status, paused, by := ws.GetStatus(), meta.IsPaused(ws), ws.GetAnnotations()[v1beta1.AnnotationPausedBy]
	switch token, _ := meta.GetReconcileRequest(ws); {
	case a.Spec.Type == v1beta1.ActionReplan && status.LastHandledReconcileAt == string(a.UID):
		return r.setSucceeded(ctx, a, "The plan has been made. "+describePhase(status.AtProvider.Phase, status.AtProvider.Message))
	case a.Spec.Type == v1beta1.ActionReplan && (token == "" || token == status.LastHandledReconcileAt):
		return set(map[string]*string{meta.AnnotationKeyReconcileRequestedAt: new(string(a.UID))})
	case a.Spec.Type == v1beta1.ActionReplan:
		return r.setPending(ctx, a, reason.Reason(status.AtProvider.Reason), describePhase(status.AtProvider.Phase, status.AtProvider.Message))

	// An administrator's pause takes the place of a tenant's pause.
	case a.Spec.Type == v1beta1.ActionPause && paused && (a.Namespace != r.admin || by == r.admin):
		return r.setSucceeded(ctx, a, "The Workspace is paused.")
	case a.Spec.Type == v1beta1.ActionPause:
		return set(map[string]*string{meta.AnnotationKeyReconciliationPaused: new("true"), v1beta1.AnnotationPausedBy: &a.Namespace})

	case !paused:
		return r.setSucceeded(ctx, a, "The Workspace is not paused.")
	case ws.GetNamespace() == "" && a.Namespace != r.admin && by != a.Namespace:
		return r.setFailed(ctx, a, reason.ActionNotAllowed, "An administrator or the Composition has paused this Workspace, and only they can resume it.")
	}
	return set(map[string]*string{meta.AnnotationKeyReconciliationPaused: nil, v1beta1.AnnotationPausedBy: nil})
}

// Annotate sets annotations of a Workspace that is still as it was read. A nil value removes an annotation.
func Annotate(ctx context.Context, c client.Writer, ws scope.Workspace, annotations map[string]*string) error {
	type metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	}
	patch, err := json.Marshal(map[string]metadata{"metadata": {ws.GetResourceVersion(), annotations}})
	if err != nil {
		return err
	}
	return c.Patch(ctx, ws, client.RawPatch(types.MergePatchType, patch))
}
