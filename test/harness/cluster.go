// Package harness gives end-to-end tests a real control plane with the real
// provider, and short ways to use them as a user would.
package harness

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/node"
)

// The tests of one package share these.
var (
	scratch string

	// hostPaths let the runs of shared configs write in every test's TempDir.
	hostPaths []v1beta1.HostPath

	providerBinary = sync.OnceValues(func() (string, error) {
		return controlplane.Build{Race: *raceProvider}.Provider(context.Background(), scratch)
	})
	shared      *Cluster
	startShared = sync.OnceValue(func() (err error) {
		shared, err = start(Options{GarbageCollector: true, Args: []string{"--max-concurrent-runs=8"}})
		return err
	})
)

// Main runs a package's tests, and stops what they shared. Call it from TestMain.
// Under -short it runs no tests.
func Main(m *testing.M) int {
	if Short() {
		return 0
	}
	var err error
	if scratch, err = controlplane.ShortTempDir(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer controlplane.RemoveAll(scratch) //nolint:errcheck // Only scratch files.
	host := filepath.Join(scratch, "host")
	if err := errors.Join(os.Mkdir(host, 0o700), os.Setenv("TMPDIR", host)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	hostPaths = []v1beta1.HostPath{{Path: host, Writable: true}}
	code := m.Run()
	if shared == nil {
		return code
	}
	if err := shared.stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

// ProviderBinary returns the path of the provider that the tests run.
func ProviderBinary(t testing.TB) string {
	t.Helper()
	binary, err := providerBinary()
	Must(t, err)
	return binary
}

// Short is [testing.Short] for a TestMain, which runs before the flags are parsed.
func Short() bool {
	flag.Parse()
	return testing.Short()
}

// Options configure a cluster.
type Options struct {
	// Args and Env are for the provider, which polls sources every second.
	Args []string
	Env  []string

	// GarbageCollector also deletes owned objects and empties deleted namespaces.
	GarbageCollector bool

	// NoProvider leaves it to the test to start a provider.
	NoProvider bool

	// Root is a folder with another version of the repository, whose CRDs and roles are installed.
	Root string
}

// A Cluster is a control plane with the provider, a config named default, and a
// policy that allows everything to every namespace except those from [Cluster.Stranger].
type Cluster struct {
	*controlplane.ControlPlane

	Client client.WithWatch
	Store  *store.Store

	// Provider is the provider that was started last. WorkDir is the default work folder.
	Provider *controlplane.Provider
	WorkDir  string

	// ProviderKubeconfig is what providers get: the chart's ServiceAccount, with the chart's roles.
	ProviderKubeconfig string

	// Node is set under test/node/enter.sh. The provider is then a pod, and the three fields above
	// do not apply. See pods.go.
	Node *node.Node

	opts      Options
	dir       string
	providers []*controlplane.Provider
	log       lockedBuffer

	mu      sync.Mutex
	tenants int
}

// Shared returns the cluster for tests that leave the provider and the API server
// alone. It has a garbage collector.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	Must(t, startShared())
	return shared
}

// New returns a cluster for one test.
func New(t testing.TB, o Options) *Cluster {
	t.Helper()
	if node.Entered() {
		t.Skip("it starts a provider of its own, which would not run as a pod")
	}
	c, err := start(o)
	Must(t, err)
	t.Cleanup(func() {
		if err := c.stop(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func start(o Options) (_ *Cluster, err error) {
	c := &Cluster{opts: o}
	if c.dir, err = controlplane.ShortTempDir(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.stop())
		}
	}()
	c.WorkDir = filepath.Join(c.dir, "w")
	ctx := context.Background()
	plane := controlplane.Options{Dir: filepath.Join(c.dir, "cp"), Root: o.Root, GarbageCollector: o.GarbageCollector, Pods: node.Entered()}
	if c.ControlPlane, err = controlplane.Start(ctx, plane); err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), scope.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	if c.Client, err = client.NewWithWatch(c.Config(), client.Options{Scheme: scheme}); err != nil {
		return nil, err
	}
	if node.Entered() {
		err = c.installChart(ctx)
	} else {
		err = c.installAccount(ctx)
	}
	if err != nil {
		return nil, err
	}
	c.Store = store.New(c.Client, controlplane.Namespace, store.Options{})
	config := &v1beta1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	config.Spec.Runner = c.adaptRunner(&v1beta1.Runner{HostPaths: hostPaths})
	policy := &v1beta1.ModulePolicy{ObjectMeta: metav1.ObjectMeta{Name: "everything"}, Spec: v1beta1.ModulePolicySpec{
		NamespaceSelector: metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: labelStranger, Operator: metav1.LabelSelectorOpDoesNotExist}}},
		Modules:           []string{"**"}, ProviderConfigs: []string{"*"}, AllowTenantCode: true,
	}}
	if err := errors.Join(c.Client.Create(ctx, config), c.Client.Create(ctx, policy)); err != nil || o.NoProvider || c.Node != nil {
		return c, err
	}
	return c, c.startProvider(controlplane.ProviderOptions{})
}

// installAccount creates the provider's ServiceAccount and roles, for a provider that is not a pod.
func (c *Cluster) installAccount(ctx context.Context) (err error) {
	if err := c.InstallRBAC(ctx); err != nil {
		return err
	}
	c.ProviderKubeconfig, err = c.KubeconfigOf(ctx, controlplane.Namespace, controlplane.ServiceAccount)
	return err
}

// stop ends the cluster. It returns an error if a provider has reported a data race.
func (c *Cluster) stop() error {
	for _, p := range c.providers {
		p.Kill()
	}
	if c.ControlPlane != nil {
		c.Stop()
	}
	_ = controlplane.RemoveAll(c.dir)
	return raceIn(c.log.String())
}

func (c *Cluster) startProvider(o controlplane.ProviderOptions) (err error) {
	if o.Binary == "" {
		if o.Binary, err = providerBinary(); err != nil {
			return err
		}
	}
	if o.Kubeconfig == "" {
		o.Kubeconfig = c.ProviderKubeconfig
	}
	if o.WorkDir == "" {
		o.WorkDir = c.WorkDir
	}
	// If a flag is given twice, the last value counts. Each test has a Flux server of its own.
	o.Args = slices.Concat([]string{"--source-poll=1s", "--flux-storage-url="}, c.opts.Args, o.Args)
	o.Env, o.Log = slices.Concat(c.opts.Env, o.Env), &c.log
	if c.Provider, err = controlplane.StartProvider(o); err != nil {
		return err
	}
	c.providers = append(c.providers, c.Provider)
	return nil
}

// StartProvider starts one more provider. Options that are left empty get the cluster's defaults.
func (c *Cluster) StartProvider(t testing.TB, o controlplane.ProviderOptions) *controlplane.Provider {
	t.Helper()
	Must(t, c.startProvider(o))
	return c.Provider
}

// Restart stops the provider, and starts it with an empty work folder, as a new
// pod would be.
func (c *Cluster) Restart(t testing.TB) {
	t.Helper()
	c.Provider.Stop()
	Must(t, controlplane.RemoveAll(c.WorkDir))
	c.StartProvider(t, controlplane.ProviderOptions{})
}

// Log returns all that the cluster's providers have logged.
func (c *Cluster) Log() string {
	if c.Node != nil {
		return c.Node.Logs(controlplane.Namespace, "provider-iac")
	}
	return c.log.String()
}

func (c *Cluster) nextNamespace() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.tenants++
	return "team-" + strconv.Itoa(c.tenants)
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

// DeleteCRD deletes a CRD, and waits until it has gone with all its objects.
func (c *Cluster) DeleteCRD(t testing.TB, name string) {
	t.Helper()
	crd := &unstructured.Unstructured{}
	crd.SetAPIVersion("apiextensions.k8s.io/v1")
	crd.SetKind("CustomResourceDefinition")
	crd.SetName(name)
	Must(t, c.Client.Delete(t.Context(), crd))
	Eventually(t, "the CRD to go", func() bool {
		return kerrors.IsNotFound(c.Client.Get(t.Context(), client.ObjectKeyFromObject(crd), crd))
	})
}
