// Package scope lets one piece of code serve namespaced and cluster-scoped
// Workspaces. An empty namespace stands for the cluster scope.
package scope

import (
	"cmp"
	"context"
	"errors"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// AddToScheme registers the kinds of both groups.
func AddToScheme(s *runtime.Scheme) error {
	return errors.Join(v1beta1.AddToScheme(s), cluster.AddToScheme(s))
}

// A Workspace is either a namespaced or a cluster-scoped Workspace.
type Workspace interface {
	resource.Managed

	GetParameters() *v1beta1.WorkspaceParameters
	GetStatus() *v1beta1.WorkspaceStatus
}

// Kind returns the group, version and kind of the Workspaces in a namespace.
func Kind(namespace string) schema.GroupVersionKind {
	if namespace == "" {
		return cluster.SchemeGroupVersion.WithKind(v1beta1.WorkspaceKind)
	}
	return v1beta1.SchemeGroupVersion.WithKind(v1beta1.WorkspaceKind)
}

// Of returns the scope of the Workspaces of a namespace.
func Of(namespace string) v1beta1.WorkspaceScope {
	if namespace == "" {
		return v1beta1.ScopeCluster
	}
	return v1beta1.ScopeNamespaced
}

// New returns a Workspace that has only its kind and its name.
func New(key client.ObjectKey) Workspace {
	var ws Workspace = &v1beta1.Workspace{}
	if key.Namespace == "" {
		ws = &cluster.Workspace{}
	}
	ws.SetNamespace(key.Namespace)
	ws.SetName(key.Name)
	ws.GetObjectKind().SetGroupVersionKind(Kind(key.Namespace))
	return ws
}

// Get reads a Workspace, with its kind filled in.
func Get(ctx context.Context, r client.Reader, key client.ObjectKey) (Workspace, error) {
	ws := New(key)
	if err := r.Get(ctx, key, ws); err != nil {
		return nil, err
	}
	ws.GetObjectKind().SetGroupVersionKind(Kind(key.Namespace))
	return ws, nil
}

// List reads the Workspaces of a scope.
func List(ctx context.Context, r client.Reader, s v1beta1.WorkspaceScope, opts ...client.ListOption) ([]Workspace, error) {
	var list resource.ManagedList = &v1beta1.WorkspaceList{}
	if s == v1beta1.ScopeCluster {
		list = &cluster.WorkspaceList{}
	}
	err := r.List(ctx, list, opts...)
	var all []Workspace
	for _, item := range list.GetItems() {
		if ws, ok := item.(Workspace); ok {
			all = append(all, ws)
		}
	}
	return all, err
}

// Name formats a Workspace's name for people: namespace/name, or the name alone.
func Name(key client.ObjectKey) string {
	if key.Namespace == "" {
		return key.Name
	}
	return key.String()
}

// ExternalName returns the name of a Workspace's state.
func ExternalName(ws Workspace) string {
	return cmp.Or(meta.GetExternalName(ws), ws.GetName())
}

// Tenant returns the tenant that a Workspace belongs to. For a cluster-scoped Workspace, the labels
// count only until the status has recorded the tenant, so that it cannot be changed later.
func Tenant(ws Workspace) v1beta1.Tenant {
	if recorded := ws.GetStatus().AtProvider.Tenant; recorded != nil && ws.GetNamespace() == "" {
		return *recorded
	}
	labels := ws.GetLabels()
	return v1beta1.Tenant{
		Namespace: cmp.Or(ws.GetNamespace(), labels[v1beta1.LabelClaimNamespace]),
		Claim:     labels[v1beta1.LabelClaimName],
		Composite: labels[v1beta1.LabelComposite],
	}
}

// Config returns the config that a Workspace names, or empty strings. For a cluster-scoped
// Workspace, the kind is cluster.QualifiedConfigKind.
func Config(ws Workspace) (kind, name string) {
	switch ws := ws.(type) {
	case *v1beta1.Workspace:
		if ref := ws.Spec.ProviderConfigReference; ref != nil {
			return ref.Kind, ref.Name
		}
	case *cluster.Workspace:
		if ref := ws.Spec.ProviderConfigReference; ref != nil {
			return cluster.QualifiedConfigKind, ref.Name
		}
	}
	return "", ""
}

// Shared reports whether a kind of config is cluster-scoped.
func Shared(configKind string) bool {
	return configKind == v1beta1.ClusterProviderConfigKind || configKind == cluster.QualifiedConfigKind
}

// ConnectionSecret returns the Secret that a Workspace's outputs go to, or nil.
func ConnectionSecret(ws Workspace) *client.ObjectKey {
	switch ws := ws.(type) {
	case *v1beta1.Workspace:
		if ref := ws.Spec.WriteConnectionSecretToReference; ref != nil {
			return &client.ObjectKey{Namespace: ws.Namespace, Name: ref.Name}
		}
	case *cluster.Workspace:
		if ref := ws.Spec.WriteConnectionSecretToReference; ref != nil {
			return &client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}
		}
	}
	return nil
}

// Policies returns a checker for the management policies, combined with any deletionPolicy.
func Policies(ws Workspace) managed.ManagementPoliciesChecker {
	if legacy, ok := ws.(resource.Orphanable); ok {
		return managed.NewLegacyManagementPoliciesResolver(true, ws.GetManagementPolicies(), legacy.GetDeletionPolicy()) //nolint:staticcheck // Claims need it.
	}
	return managed.NewManagementPoliciesResolver(true, ws.GetManagementPolicies())
}
