package kube

import (
	"context"
	"fmt"
	"strings"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
)

const clusterKind = "workspace.iac.crossplane.io"

// Find returns the one Workspace that an argument names. See FindAll.
func (s *Session) Find(ctx context.Context, arg string) (*Target, error) {
	targets, err := s.FindAll(ctx, arg)
	if err != nil {
		return nil, err
	}
	if len(targets) > 1 {
		return nil, Several(arg, targets)
	}
	return targets[0], nil
}

// Several is the error for an argument that has to name one Workspace.
func Several(arg string, targets []*Target) error {
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.String()
	}
	return fmt.Errorf("%s has %d Workspaces. Name one of them: %s", arg, len(targets), strings.Join(names, ", "))
}

// FindAll returns at least one Workspace. The argument is a Workspace's name, or
// kind/name of a Workspace, a claim or a composite, with the kind as kubectl takes it.
func (s *Session) FindAll(ctx context.Context, arg string) ([]*Target, error) {
	kind, name, qualified := strings.Cut(arg, "/")
	if !qualified {
		kind, name = "workspace", arg
	}
	if kind == "" || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q is neither the name of a Workspace nor kind/name", arg)
	}
	c, namespace, err := s.Connect()
	if err != nil {
		return nil, err
	}
	var t *Target
	resource, group, _ := strings.Cut(strings.ToLower(kind), ".")
	switch group = strings.TrimPrefix(group, v1beta1.Version+"."); {
	case strings.TrimSuffix(resource, "s") == "clusterworkspace" && (group == "" || "workspace."+group == clusterKind):
		t, err = s.findCluster(ctx, c, namespace, name)
	case resource != "workspace" && resource != "workspaces":
		return s.findComposed(ctx, kind, name)
	case group == "":
		t, err = s.findBare(ctx, c, namespace, name)
	case group == v1beta1.Group:
		t, err = s.get(ctx, c, client.ObjectKey{Namespace: namespace, Name: name})
	case "workspace."+group == clusterKind:
		t, err = s.findCluster(ctx, c, namespace, name)
	default:
		return s.findComposed(ctx, kind, name)
	}
	if err != nil {
		return nil, err
	}
	return []*Target{t}, nil
}

func (s *Session) get(ctx context.Context, c client.Client, key client.ObjectKey) (*Target, error) {
	ws, err := scope.Get(ctx, c, key)
	if err != nil {
		return nil, err
	}
	return s.locate(ctx, c, ws), nil
}

// findBare falls back on the cluster-scoped Workspace of this tenant, or of none.
func (s *Session) findBare(ctx context.Context, c client.Client, namespace, name string) (*Target, error) {
	t, err := s.get(ctx, c, client.ObjectKey{Namespace: namespace, Name: name})
	if !kerrors.IsNotFound(err) && !kerrors.IsForbidden(err) {
		return t, err
	}
	t, other := s.findCluster(ctx, c, namespace, name)
	switch {
	case other == nil && (t.Namespace == namespace || scope.Tenant(t.Workspace).Namespace == namespace):
		return t, nil
	case other == nil && t.Namespace == s.ProviderNamespace && !s.NamespaceGiven():
		return t, nil
	case kerrors.IsForbidden(err):
		return nil, err
	case other == nil:
		return nil, fmt.Errorf("there is no Workspace %s in namespace %s. For the cluster-scoped one, name %s", name, namespace, t)
	case kerrors.IsNotFound(other), kerrors.IsForbidden(other):
		return nil, fmt.Errorf("there is no Workspace %s in namespace %s. A claim is named as kind/name", name, namespace)
	}
	return nil, other
}

// findCluster goes by the namespace's Runs if the caller may not read the Workspace.
func (s *Session) findCluster(ctx context.Context, c client.Client, namespace, name string) (*Target, error) {
	t, err := s.get(ctx, c, client.ObjectKey{Name: name})
	if !kerrors.IsForbidden(err) {
		return t, err
	}
	t = &Target{Key: client.ObjectKey{Name: name}, Namespace: namespace}
	runs, other := s.Runs(ctx, t)
	if other != nil {
		return nil, other
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("namespace %s has no Runs of %s, and %w", namespace, t, err)
	}
	return t, nil
}
