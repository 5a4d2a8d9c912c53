//go:build linux && e2e

// Package install tests the image, the package, the chart and the kustomize base. Use `make e2e`.
package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	clusterv1beta1 "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/hack/package/image"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/crossplane"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

const (
	repoRoot = "../.."
	chart    = "cluster/charts/provider-iac"
	release  = "provider-iac"
)

func TestMain(m *testing.M) {
	if h.Short() {
		return
	}
	if err := image.Prepare(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(crossplane.Isolate(func() int { return h.Main(m) }))
}

// A testImage is built and unpacked once, on first use. The harness has made TMPDIR a scratch folder.
type testImage struct {
	built func() (*image.Images, error)
	// unpacked returns the folder that holds the files of the image's tarball.
	unpacked func() (string, error)
}

// These are what `make package` builds, without and with --debug.
var releaseImage, debugImage = newTestImage(false), newTestImage(true)

func newTestImage(debug bool) testImage {
	built := sync.OnceValues(func() (*image.Images, error) {
		names, err := image.NewNames("", "")
		if err != nil {
			return nil, err
		}
		if debug {
			names = names.ForDebug()
		}
		return image.Build(context.Background(), image.Options{Names: names, Dir: filepath.Join(os.TempDir(), "images"), Debug: debug})
	})
	return testImage{built: built, unpacked: sync.OnceValues(func() (string, error) {
		images, err := built()
		if err != nil {
			return "", err
		}
		return unpack(images)
	})}
}

// A cluster starts with nothing of the provider installed.
type cluster struct {
	*h.Cluster

	home string

	// losesRights says that the test takes away the rights of the pods that it starts from now on.
	losesRights bool
}

func newCluster(t *testing.T) cluster {
	t.Helper()
	plane := controlplane.StartForTest(t, controlplane.Options{CRDs: t.TempDir(), GarbageCollector: true})
	scheme := runtime.NewScheme()
	h.Must(t, errors.Join(clientgoscheme.AddToScheme(scheme), extv1.AddToScheme(scheme), v1beta1.AddToScheme(scheme), clusterv1beta1.AddToScheme(scheme)))
	kube, err := client.NewWithWatch(plane.Config(), client.Options{Scheme: scheme})
	h.Must(t, err)
	return cluster{Cluster: &h.Cluster{ControlPlane: plane, Client: kube}, home: t.TempDir()}
}

// try runs helm or kubectl at the repository's root. The command is split at spaces, and args are not.
func (c cluster) try(t *testing.T, command string, args ...string) (string, error) {
	t.Helper()
	words := strings.Fields(command)
	cmd := exec.CommandContext(t.Context(), tools.Bin(t, words[0]), append(words[1:], args...)...)
	cmd.Dir, cmd.Env = repoRoot, []string{"HOME=" + c.home, "KUBECONFIG=" + c.Kubeconfig()}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (c cluster) run(t *testing.T, command string, args ...string) string {
	t.Helper()
	out, err := c.try(t, command, args...)
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", command, strings.Join(args, " "), err, out)
	}
	return out
}

// has reads an object, and reports whether it exists.
func (c cluster) has(t *testing.T, namespace, name string, into client.Object) bool {
	t.Helper()
	err := c.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, into)
	h.Must(t, client.IgnoreNotFound(err))
	return err == nil
}

func content(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(repoRoot, path))
	h.Must(t, err)
	return string(text)
}
