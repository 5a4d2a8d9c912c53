package kube

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
)

// A Target is a Workspace that a command is about.
type Target struct {
	// Key has no namespace if the Workspace is cluster-scoped.
	Key client.ObjectKey

	// Namespace holds its Runs, Approvals and actions.
	Namespace string

	// Workspace is nil if it is cluster-scoped and the caller may not read it.
	Workspace scope.Workspace

	// Claim is the claim or composite that it was found through, and Only says that
	// this is that one's only Workspace.
	Claim *unstructured.Unstructured
	Only  bool
}

// TargetOf returns the target for a Workspace in hand.
func (s *Session) TargetOf(ws scope.Workspace) *Target {
	return &Target{Key: client.ObjectKeyFromObject(ws), Namespace: cmp.Or(scope.Tenant(ws).Namespace, s.ProviderNamespace), Workspace: ws}
}

// locate is TargetOf for one that may have outlived its tenant's namespace. The provider
// then reports in its own.
func (s *Session) locate(ctx context.Context, c client.Client, ws scope.Workspace) *Target {
	t := s.TargetOf(ws)
	if ws.GetNamespace() == "" && ws.GetDeletionTimestamp() != nil {
		namespace := &corev1.Namespace{}
		if err := c.Get(ctx, client.ObjectKey{Name: t.Namespace}, namespace); kerrors.IsNotFound(err) || namespace.DeletionTimestamp != nil {
			t.Namespace = s.ProviderNamespace
		}
	}
	return t
}

// String returns the argument that names this Workspace and no other in its namespace.
func (t *Target) String() string {
	if t.Key.Namespace == "" {
		return clusterKind + "/" + t.Key.Name
	}
	return t.Key.Name
}

// Owns reports whether a Run of the target's namespace is this Workspace's. A preview
// is its pull request's.
func (t *Target) Owns(r *v1beta1.Run) bool {
	if r.Spec.Type == v1beta1.RunPreview || r.Spec.WorkspaceRef.Name != t.Key.Name || (r.Spec.WorkspaceScope == v1beta1.ScopeCluster) != (t.Key.Namespace == "") {
		return false
	}
	// An earlier Workspace's of this name stay until they are collected.
	return t.Workspace == nil || len(r.OwnerReferences) == 0 || r.OwnerReferences[0].UID == t.Workspace.GetUID()
}

// Runs returns a Workspace's, oldest first.
func (s *Session) Runs(ctx context.Context, t *Target) ([]v1beta1.Run, error) {
	var labels client.MatchingLabels
	if len(t.Key.Name) <= 63 { // A longer one is cut in the label.
		labels = client.MatchingLabels{v1beta1.LabelWorkspace: t.Key.Name}
	}
	runs, err := s.ListRuns(ctx, t.Namespace, labels)
	return slices.DeleteFunc(runs, func(r v1beta1.Run) bool { return !t.Owns(&r) }), err
}

// ListRuns returns those of a namespace, or of all, by Workspace and oldest first.
func (s *Session) ListRuns(ctx context.Context, namespace string, labels client.MatchingLabels) ([]v1beta1.Run, error) {
	c, err := s.Client()
	if err != nil {
		return nil, err
	}
	list := &v1beta1.RunList{}
	err = c.List(ctx, list, client.InNamespace(namespace), labels)
	slices.SortFunc(list.Items, func(a, b v1beta1.Run) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Spec.WorkspaceRef.Name, b.Spec.WorkspaceRef.Name),
			cmp.Compare(a.Spec.WorkspaceScope, b.Spec.WorkspaceScope), cmp.Compare(a.Spec.Number, b.Spec.Number))
	})
	return list.Items, err
}

// List returns the Workspaces of a namespace, or of all, with the cluster-scoped ones
// whose Runs are there.
func (s *Session) List(ctx context.Context, namespace string) ([]*Target, error) {
	targets, err := s.listNamespaced(ctx, namespace, nil)
	if err != nil {
		return nil, err
	}
	others, err := s.listCluster(ctx, namespace, nil)
	return append(targets, others...), err
}

func (s *Session) listNamespaced(ctx context.Context, namespace string, labels client.MatchingLabels) ([]*Target, error) {
	c, err := s.Client()
	if err != nil {
		return nil, err
	}
	all, err := scope.List(ctx, c, v1beta1.ScopeNamespaced, client.InNamespace(namespace), labels)
	var targets []*Target
	for _, ws := range all {
		targets = append(targets, s.TargetOf(ws))
	}
	return targets, err
}

// listCluster goes by the Runs if the caller may not read cluster-scoped Workspaces.
func (s *Session) listCluster(ctx context.Context, namespace string, labels client.MatchingLabels) ([]*Target, error) {
	c, err := s.Client()
	if err != nil {
		return nil, err
	}
	var targets []*Target
	all, err := scope.List(ctx, c, v1beta1.ScopeCluster, labels)
	for _, ws := range all {
		if namespace == "" || s.TargetOf(ws).Namespace == namespace {
			targets = append(targets, s.locate(ctx, c, ws))
		}
	}
	if !kerrors.IsForbidden(err) {
		return targets, err
	}
	runs, err := s.ListRuns(ctx, namespace, labels)
	for _, r := range runs {
		if r.Spec.WorkspaceScope == v1beta1.ScopeCluster {
			targets = append(targets, &Target{Key: client.ObjectKey{Name: r.Spec.WorkspaceRef.Name}, Namespace: r.Namespace})
		}
	}
	return slices.CompactFunc(targets, func(a, b *Target) bool { return *a == *b }), err
}
