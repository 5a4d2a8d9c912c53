package controlplane

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// populate creates the namespaces and the CRDs, and waits until the CRDs are served.
func (c *ControlPlane) populate(ctx context.Context, crds string) error {
	core, err := corev1client.NewForConfig(c.config)
	if err != nil {
		return err
	}
	// The API server makes "default" itself, but not always before it is ready.
	for _, name := range []string{metav1.NamespaceDefault, Namespace} {
		_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("cannot create namespace %s: %w", name, err)
		}
	}

	if crds == "" {
		crds = filepath.Join(c.root, "package", "crds")
	}
	_, err = envtest.InstallCRDs(c.Config(), envtest.CRDInstallOptions{Paths: []string{crds}, ErrorIfPathMissing: true, MaxTime: 2 * time.Minute})
	if err != nil {
		return fmt.Errorf("cannot install the CRDs in %s: %w", crds, err)
	}
	return nil
}

// garbageProbe returns a check that passes once an object whose owner does not exist has been collected.
func (c *ControlPlane) garbageProbe(ctx context.Context) (func(context.Context) error, error) {
	core, err := corev1client.NewForConfig(c.config)
	if err != nil {
		return nil, err
	}
	configMaps := core.ConfigMaps(metav1.NamespaceDefault)
	probe, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		GenerateName:    "garbage-",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "absent", UID: "absent"}},
	}}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot create an object to collect: %w", err)
	}
	return func(ctx context.Context) error {
		if _, err := configMaps.Get(ctx, probe.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("it has collected nothing"), err)
		}
		return nil
	}, nil
}
