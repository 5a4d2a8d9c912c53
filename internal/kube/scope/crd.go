package scope

import (
	"context"
	"fmt"
	"slices"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CRDs reads the state of the two Workspace CRDs from the API server.
type CRDs struct {
	Live      client.Reader
	Discovery discovery.ServerResourcesInterface
}

// BeingDeleted reports whether a deleted Workspace goes with its CRD. Kubernetes then deletes every
// Workspace, although nobody has asked for a destroy. Deleting the Crossplane Provider comes to the
// same, since it owns the CRDs.
func (c CRDs) BeingDeleted(ctx context.Context, ws client.Object) (bool, error) {
	namespace := ws.GetNamespace()
	kind, plural := Kind(namespace), "workspaces"
	if namespace == "" {
		plural = "clusterworkspaces"
	}
	crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	err := c.Live.Get(ctx, client.ObjectKey{Name: plural + "." + kind.Group}, crd)
	if !kerrors.IsForbidden(err) {
		// A CRD that loses its finalizer leaves its terminating objects in etcd, and they come back with the next CRD.
		return crd.DeletionTimestamp != nil || !crd.CreationTimestamp.Before(ws.GetDeletionTimestamp()), err
	}
	// Crossplane does not let a package read CRDs. Discovery, which anyone may read, stops offering
	// the verb create a moment after the deletion starts, and so before any destroy plan ends.
	served, err := c.Discovery.ServerResourcesForGroupVersion(kind.GroupVersion().String())
	if err != nil {
		return false, fmt.Errorf("cannot tell whether the Workspace CRD is being deleted: %w", err)
	}
	for _, r := range served.APIResources {
		if r.Name == plural {
			return !slices.Contains(r.Verbs, "create"), nil
		}
	}
	return false, fmt.Errorf("cannot tell whether the Workspace CRD is being deleted: the API server does not list %s", plural)
}
