// Package controlplane runs a real Kubernetes control plane, and the provider, as processes on
// loopback. The end-to-end tests and the demo use it.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/provideriac/provider-iac/test/tools"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

// Namespace is the provider's namespace. Start creates it.
const Namespace = "crossplane-system"

// Options configure a control plane.
type Options struct {
	// Dir holds data, keys and the servers' logs. The caller removes it after Stop.
	Dir string
	// Root is a folder with the repository's files, from which CRDs and roles are installed. The
	// default is this checkout.
	Root string
	// CRDs is a folder of CRDs to install instead of package/crds.
	CRDs string
	// GarbageCollector also runs the controllers that delete owned objects, empty a deleted namespace and aggregate ClusterRoles.
	GarbageCollector bool
	// Pods turns on the admission plugin that gives pods their ServiceAccounts. Package node runs the pods.
	Pods bool
}

// A ControlPlane is etcd, an API server and perhaps a controller manager. It is safe for concurrent use.
type ControlPlane struct {
	dir     string
	root    string
	tools   tools.Set
	config  *rest.Config
	etcdURL string
	apiPort int
	pods    bool

	mu                           sync.Mutex
	etcd, apiServer, controllers *daemon.Process
}

// Start returns a control plane whose CRDs are served. The context bounds only the start.
func Start(ctx context.Context, o Options) (*ControlPlane, error) {
	c := &ControlPlane{pods: o.Pods}
	if err := c.start(ctx, o); err != nil {
		c.Stop()
		return nil, fmt.Errorf("cannot start the control plane: %w", err)
	}
	return c, nil
}

// StartForTest runs a control plane until the test ends. It skips the test under -short.
// Options.Dir defaults to a temporary folder.
func StartForTest(t testing.TB, o Options) *ControlPlane {
	t.Helper()
	tools.SkipIfShort(t)
	if o.Dir == "" {
		o.Dir = t.TempDir()
	}
	c, err := Start(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Stop)
	return c
}

func (c *ControlPlane) start(ctx context.Context, o Options) error {
	if err := c.prepare(ctx, o); err != nil {
		return err
	}
	if err := c.startEtcd(ctx); err != nil {
		return err
	}
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	if err := c.populate(ctx, o.CRDs); err != nil {
		return err
	}
	if !o.GarbageCollector {
		return nil
	}
	// The controller manager starts last, because it takes up to 30 s to notice a CRD that is added later.
	return c.startControllers(ctx)
}

func (c *ControlPlane) prepare(ctx context.Context, o Options) (err error) {
	if o.Dir == "" {
		return errors.New("no folder was given: set Options.Dir")
	}
	if c.dir, err = filepath.Abs(o.Dir); err != nil {
		return err
	}
	if c.root, err = rootOrCheckout(o.Root); err != nil {
		return err
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return err
	}
	if c.tools, err = tools.Find(); err != nil {
		return err
	}
	if c.apiPort, err = daemon.FreePort(ctx); err != nil {
		return err
	}
	return c.writeCredentials()
}

// Config returns a new configuration for an administrator's client, with no rate limit.
func (c *ControlPlane) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Kubeconfig returns the path of an administrator's kubeconfig.
func (c *ControlPlane) Kubeconfig() string { return c.file("kubeconfig") }

// Stop ends every server. It may be called more than once.
func (c *ControlPlane) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	// They are killed, since the data is not kept and a graceful exit would wait for every open watch.
	for _, p := range []*daemon.Process{c.controllers, c.apiServer, c.etcd} {
		if p != nil {
			p.Kill()
		}
	}
	c.controllers, c.apiServer, c.etcd = nil, nil, nil
}

// StopAPIServer begins an outage: it kills the API server, and leaves etcd running.
func (c *ControlPlane) StopAPIServer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.apiServer != nil {
		c.apiServer.Kill()
		c.apiServer = nil
	}
}

// StartAPIServer ends an outage. The address, the credentials and the data are as before.
// It does nothing if the API server is running.
func (c *ControlPlane) StartAPIServer(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.apiServer != nil {
		return nil
	}
	client, err := rest.HTTPClientFor(c.config)
	if err != nil {
		return err
	}
	disabled := "ServiceAccount" // With no node, no controller makes the default accounts.
	if c.pods {
		disabled = ""
	}
	c.apiServer, err = c.run(ctx, "kube-apiserver", daemon.Answers(client, c.config.Host+"/readyz"),
		"--etcd-servers", c.etcdURL,
		"--bind-address", "127.0.0.1",
		"--secure-port", strconv.Itoa(c.apiPort),
		// Without these two flags the API server needs a default route, to advertise an address to pods.
		"--advertise-address", "127.0.0.1",
		"--endpoint-reconciler-type", "none",
		"--service-cluster-ip-range", "10.96.0.0/24",
		"--tls-cert-file", c.file(certFile),
		"--tls-private-key-file", c.file(keyFile),
		"--token-auth-file", c.file(tokenFile),
		"--authorization-mode", "RBAC",
		"--service-account-issuer", c.config.Host,
		"--service-account-key-file", c.file(keyFile),
		"--service-account-signing-key-file", c.file(keyFile),
		"--enable-admission-plugins", "OwnerReferencesPermissionEnforcement", // As on OpenShift.
		"--disable-admission-plugins", disabled,
		"--enable-priority-and-fairness=false", // It costs CPU for each request, and nothing here comes near its limits.
	)
	return err
}

func (c *ControlPlane) startEtcd(ctx context.Context) error {
	var urls [2]string
	for i := range urls {
		port, err := daemon.FreePort(ctx)
		if err != nil {
			return err
		}
		urls[i] = "http://127.0.0.1:" + strconv.Itoa(port)
	}
	client, peer := urls[0], urls[1]
	c.etcdURL = client

	var err error
	c.etcd, err = c.run(ctx, "etcd", daemon.Answers(http.DefaultClient, client+"/health"),
		"--data-dir", c.file("etcd"),
		"--listen-client-urls", client,
		"--advertise-client-urls", client,
		"--listen-peer-urls", peer,
		"--initial-advertise-peer-urls", peer,
		"--initial-cluster", "default="+peer,
		"--quota-backend-bytes", strconv.Itoa(8<<30), // Tests write many versions of large states.
		"--unsafe-no-fsync",
	)
	return err
}

func (c *ControlPlane) startControllers(ctx context.Context) error {
	collects, err := c.garbageProbe(ctx)
	if err != nil {
		return err
	}
	c.controllers, err = c.run(ctx, "kube-controller-manager", collects,
		"--kubeconfig", c.Kubeconfig(),
		"--controllers", "garbagecollector,namespace,clusterrole-aggregation",
		"--leader-elect=false", // A leader would exit in an outage.
		"--secure-port", "0",
		"--kube-api-qps", "200",
		"--kube-api-burst", "400",
	)
	return err
}

// run starts a server, with its output in <name>.log, and waits until it is ready.
func (c *ControlPlane) run(ctx context.Context, name string, ready func(context.Context) error, args ...string) (*daemon.Process, error) {
	bin, err := c.tools.Bin(name)
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(c.file(name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}

	cmd := exec.CommandContext(context.WithoutCancel(ctx), bin, args...)
	// The servers take settings from the environment, so they must not inherit the user's variables.
	cmd.Env = []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH, "GOGC=300"} // The servers would take half of the tests' CPU.
	p, err := daemon.Start(cmd, log)
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	go func() {
		<-p.Done()
		_ = log.Close()
	}()

	if err := p.Await(ctx, ready); err != nil {
		p.Kill()
		return nil, err
	}
	return p, nil
}

func (c *ControlPlane) file(name string) string { return filepath.Join(c.dir, name) }
