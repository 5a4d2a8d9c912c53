package controlplane_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/tools"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDataAndControllersSurviveAnOutage(t *testing.T) {
	ctx := t.Context()
	cp := controlplane.StartForTest(t, controlplane.Options{CRDs: "testdata/crds", GarbageCollector: true})
	config, err := clientcmd.BuildConfigFromFlags("", cp.Kubeconfig())
	must(t, err)
	kube, err := client.New(config, client.Options{})
	must(t, err)

	widget := &unstructured.Unstructured{}
	widget.SetAPIVersion("example.com/v1")
	widget.SetKind("Widget")
	widget.SetNamespace(controlplane.Namespace)
	widget.SetName("owner")
	must(t, kube.Create(ctx, widget))
	owned := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace:       controlplane.Namespace,
		Name:            "owned",
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(widget, widget.GroupVersionKind())},
	}}
	must(t, kube.Create(ctx, owned))
	get := func(ctx context.Context) error { return kube.Get(ctx, client.ObjectKeyFromObject(owned), owned) }

	cp.StopAPIServer()
	if get(ctx) == nil {
		t.Fatal("the API server answered during the outage")
	}
	must(t, cp.StartAPIServer(ctx))
	must(t, get(ctx))

	must(t, kube.Delete(ctx, widget))
	must(t, wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		return apierrors.IsNotFound(get(ctx)), nil
	}))
}

func TestProviderFlagsReplaceTheirDefaults(t *testing.T) {
	tools.SkipIfShort(t)
	binary := filepath.Join(t.TempDir(), "provider")
	must(t, os.WriteFile(binary, []byte("#!/bin/sh\nprintf '%s\\n' \"$KUBECONFIG\" \"$EXTRA\" \"$(command -v tofu)\" \"$@\"\n"), 0o755))

	var log strings.Builder
	p, err := controlplane.StartProvider(controlplane.ProviderOptions{
		Binary: binary, Kubeconfig: "config", WorkDir: "work", Log: &log,
		Args: []string{"--namespace=other", "--metrics-bind-address", "127.0.0.1:1"},
		Env:  []string{"EXTRA=extra"},
	})
	must(t, err)
	<-p.Done()
	p.Stop()

	want := []string{
		"config", "extra", tools.Bin(t, "tofu"),
		"--work-dir", "work", "--cli-config-file", tools.CLIConfig(t), "--health-probe-bind-address", "0",
		"--namespace=other", "--metrics-bind-address", "127.0.0.1:1",
	}
	if diff := cmp.Diff(want, strings.Split(strings.TrimSpace(log.String()), "\n")); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
