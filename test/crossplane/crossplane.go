// Package crossplane runs real Crossplane, as plain processes, against a test control plane. `make crossplane` builds the programs.
// They always listen on every interface, so tests run them inside [Isolate].
package crossplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/tools"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

// Options configure Crossplane. It runs in the namespace controlplane.Namespace, which must exist.
type Options struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Dir holds keys and the package cache. The caller removes it after Stop.
	Dir string

	// Function also runs function-patch-and-transform, under that name. The function uses port 8080 if the port is free.
	Function bool
	// Packages runs `crossplane core init` first, as Crossplane's chart does, and has the package
	// manager make a Deployment for each provider.
	Packages bool
	// RBAC also runs the RBAC manager. It needs port 8080.
	RBAC bool

	// Args are further flags for `crossplane core start`, such as --ca-bundle-path.
	Args []string

	// OwnNetwork says that the caller has made its own network namespace, with no route to the outside. Unless it is set, Start refuses
	// to run where any interface but loopback is up.
	OwnNetwork bool
}

// Crossplane is a running Crossplane core, with any processes that the options added.
type Crossplane struct {
	opts      Options
	tools     tools.Set
	kube      client.Client
	processes []*daemon.Process
}

// Start installs Crossplane's CRDs and starts it. The context bounds only the start.
func Start(ctx context.Context, o Options) (*Crossplane, error) {
	x := &Crossplane{opts: o}
	if err := x.start(ctx); err != nil {
		x.Stop()
		return nil, fmt.Errorf("cannot start Crossplane: %w", err)
	}
	return x, nil
}

// Stop ends every process. It may be called more than once.
func (x *Crossplane) Stop() {
	for _, p := range x.processes {
		p.Kill()
	}
}

// Log returns the last output of each process.
func (x *Crossplane) Log() string {
	var log strings.Builder
	for _, p := range x.processes {
		log.WriteString(p.Tail())
	}
	return log.String()
}

func (x *Crossplane) start(ctx context.Context) error {
	if err := x.prepare(); err != nil {
		return err
	}
	if x.opts.Packages {
		if err := x.initialise(ctx); err != nil {
			return err
		}
	}
	// The RBAC manager starts first because it needs port 8080. The function can do without that port.
	if x.opts.RBAC {
		if err := x.run(ctx, daemon.Answers(http.DefaultClient, "http://127.0.0.1:8080/metrics"), "crossplane", "rbac", "start"); err != nil {
			return err
		}
	}
	if x.opts.Function {
		if err := x.startFunction(ctx); err != nil {
			return err
		}
	}
	return x.startCore(ctx)
}

func (x *Crossplane) prepare() (err error) {
	// With no kubeconfig Crossplane would fall back on the user's own cluster.
	if x.opts.Kubeconfig == "" || x.opts.Dir == "" {
		return errors.New("set Kubeconfig and Dir")
	}
	if !x.opts.OwnNetwork {
		if err := onlyLoopback(); err != nil {
			return err
		}
	}
	if x.tools, err = tools.Find(); err != nil {
		return err
	}
	if _, err := os.Stat(x.crds()); err != nil {
		return errors.New("it is not built: run make crossplane")
	}
	config, err := clientcmd.BuildConfigFromFlags("", x.opts.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	if x.kube, err = client.New(config, client.Options{}); err != nil {
		return err
	}
	if _, err := envtest.InstallCRDs(config, envtest.CRDInstallOptions{Paths: []string{x.crds()}, MaxTime: 2 * time.Minute}); err != nil {
		return fmt.Errorf("cannot install its CRDs: %w", err)
	}
	return writeCertificate(x.certificates())
}

func onlyLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("it would listen on %s: call Isolate from TestMain", i.Name)
		}
	}
	return nil
}

func (x *Crossplane) initialise(ctx context.Context) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: controlplane.Namespace, Name: "crossplane"}}
	if err := x.kube.Create(ctx, account); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	cmd := x.command(ctx, "crossplane", "core", "init", "--enable-webhooks=false", "--activation=*")
	cmd.Env = append(cmd.Env, "CRDS_PATH="+x.crds(), "TLS_CA_SECRET_NAME=crossplane-root-ca", "TLS_CLIENT_SECRET_NAME=crossplane-tls-client")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("crossplane core init failed: %w\n%s", err, out)
	}
	return nil
}

func (x *Crossplane) startCore(ctx context.Context) error {
	port, err := daemon.FreePort(ctx)
	if err != nil {
		return err
	}
	cache, runtime := filepath.Join(x.opts.Dir, "xpkg"), "External"
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return err
	}
	if x.opts.Packages {
		runtime = "Provider=Deployment;Function=External"
	}
	ready := daemon.Answers(http.DefaultClient, fmt.Sprintf("http://127.0.0.1:%d/readyz", port))
	return x.run(ctx, ready, "crossplane", slices.Concat([]string{
		"core", "start",
		"--enable-webhooks=false",
		"--package-runtime=" + runtime,
		"--xpkg-cache-dir=" + cache,
		"--metrics-port=0",
		"--health-probe-port=" + strconv.Itoa(port),
	}, x.opts.Args)...)
}

func (x *Crossplane) run(ctx context.Context, ready func(context.Context) error, name string, args ...string) error {
	p, err := daemon.Start(x.command(context.WithoutCancel(ctx), name, args...), nil)
	if err != nil {
		return err
	}
	x.processes = append(x.processes, p)
	return p.Await(ctx, ready)
}

func (x *Crossplane) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(x.tools.BinDir(), name), args...)
	// The package manager looks for registry credentials in the environment and the home folder.
	cmd.Env = []string{
		"HOME=" + x.opts.Dir, "KUBECONFIG=" + x.opts.Kubeconfig, "POD_NAMESPACE=" + controlplane.Namespace,
		"TLS_CLIENT_CERTS_DIR=" + x.certificates(), "AWS_EC2_METADATA_DISABLED=true",
	}
	return cmd
}

func (x *Crossplane) crds() string {
	return filepath.Join(filepath.Dir(x.tools.BinDir()), "crossplane", "crds")
}

func (x *Crossplane) certificates() string { return filepath.Join(x.opts.Dir, "tls") }
