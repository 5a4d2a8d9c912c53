package report

import (
	"context"
	"slices"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/record"
)

// A Phase is the part of a cluster-scoped Workspace's status that its tenant may read. The message
// is left out, since it can name the platform's objects.
type Phase struct {
	Owner record.Owner

	// Namespace holds the Workspace's Runs, and LastRun names the newest.
	Namespace, LastRun string

	Phase  v1beta1.Phase
	Reason string
}

// CopyPhase writes a phase to the Workspace's newest Run. It reports whether that Run is LastRun,
// which may have yet to be created.
func CopyPhase(ctx context.Context, c client.Client, p Phase) (onLastRun bool, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		obj, err := newestRun(ctx, c, p)
		if obj == nil {
			return err
		}
		onLastRun = obj.Name == p.LastRun
		if obj.Annotations[v1beta1.AnnotationWorkspacePhase] == string(p.Phase) && obj.Annotations[v1beta1.AnnotationWorkspaceReason] == p.Reason {
			return nil
		}
		metav1.SetMetaDataAnnotation(&obj.ObjectMeta, v1beta1.AnnotationWorkspacePhase, string(p.Phase))
		metav1.SetMetaDataAnnotation(&obj.ObjectMeta, v1beta1.AnnotationWorkspaceReason, p.Reason)
		return c.Update(ctx, obj)
	})
	return onLastRun && err == nil, err
}

// newestRun returns nil if the Workspace has no Run.
func newestRun(ctx context.Context, c client.Reader, p Phase) (*v1beta1.Run, error) {
	obj := &v1beta1.Run{}
	switch err := c.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: p.LastRun}, obj); {
	case err == nil && owns(p.Owner, obj):
		return obj, nil
	case err != nil && !kerrors.IsNotFound(err):
		return nil, err
	}
	runs, err := listRuns(ctx, c, p.Namespace, p.Owner)
	if len(runs) == 0 {
		return nil, err
	}
	return &runs[0], nil
}

// listRuns returns a Workspace's Runs, the newest first.
func listRuns(ctx context.Context, c client.Reader, namespace string, o record.Owner) ([]v1beta1.Run, error) {
	runs := &v1beta1.RunList{}
	if err := c.List(ctx, runs, client.InNamespace(namespace), client.MatchingLabels{v1beta1.LabelWorkspace: Shorten(o.Name, 63)}); err != nil {
		return nil, err
	}
	own := slices.DeleteFunc(runs.Items, func(obj v1beta1.Run) bool { return !owns(o, &obj) })
	slices.SortFunc(own, func(a, b v1beta1.Run) int { return b.Spec.Number - a.Spec.Number })
	return own, nil
}
