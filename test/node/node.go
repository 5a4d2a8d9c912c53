// Package node adds a real kubelet, containerd and scheduler to a control plane. It works only under enter.sh, whose PID namespace
// ends every process that the package starts.
//
// Pods have their own addresses, but 127.0.0.1 in a pod reaches the test's loopback. Services and their names work through stand-ins
// for kube-proxy and DNS. Nothing enforces NetworkPolicies.
package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/tools"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

const (
	name = "node"

	// address is the IP address of the bridge that enter.sh creates.
	address = "10.244.0.1"

	controllers = "deployment,replicaset,job,serviceaccount,root-ca-certificate-publisher-controller,nodelifecycle,resourcequota,persistentvolume-binder"
)

// Entered reports whether this process runs under enter.sh.
func Entered() bool { return os.Getenv("IAC_TEST_NODE") != "" }

// A Node is a running kubelet and its container runtime.
type Node struct {
	kube client.Client

	// root is the top of the checkout, and path is the PATH for the node's programs.
	root, path string
}

// Start starts a node, loads the image from a tarball, and waits until the node is Ready. The control plane needs Options.Pods.
func Start(ctx context.Context, cp *controlplane.ControlPlane, image string) (*Node, error) {
	if !Entered() {
		return nil, errors.New("a node needs namespaces of its own: run make e2e-pods")
	}
	n := &Node{}
	set, err := tools.Find()
	if err != nil {
		return nil, err
	}
	if n.root, err = tools.ModuleRoot(); err != nil {
		return nil, err
	}
	n.path = filepath.Join(n.root, ".tools", "node", "bin") + ":" + set.Path()
	if n.kube, err = client.New(cp.Config(), client.Options{}); err != nil {
		return nil, err
	}
	const ca = "/run/ca.crt"
	if err := errors.Join(os.WriteFile(ca, cp.Config().CAData, 0o600), n.serveServices(ctx, strings.TrimPrefix(cp.Config().Host, "https://"))); err != nil {
		return nil, err
	}

	alone := []string{"--kubeconfig", cp.Kubeconfig(), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400"}
	if err := errors.Join(
		n.start(ctx, nil, "kube-scheduler", alone...),
		n.start(ctx, nil, "kube-controller-manager", append(alone, "--controllers", controllers, "--root-ca-file", ca,
			"--flex-volume-plugin-dir=/var/lib/volume-plugins", "--node-monitor-grace-period=10m")...),
		n.start(ctx, func(ctx context.Context) error { return n.Run(ctx, "ctr", "version") }, "containerd", "--config", n.config("containerd.toml")),
	); err != nil {
		return nil, err
	}
	if err := n.load(ctx, image); err != nil {
		return nil, fmt.Errorf("cannot load the images: %w", err)
	}
	return n, n.start(ctx, n.ready, "kubelet", "--kubeconfig", cp.Kubeconfig(), "--config", n.config("kubelet.yaml"), "--hostname-override", name, "--node-ip", address)
}

func (n *Node) config(file string) string {
	return filepath.Join(n.root, "test", "node", "config", file)
}

func (n *Node) ready(ctx context.Context) error {
	node := &corev1.Node{}
	if err := n.kube.Get(ctx, client.ObjectKey{Name: name}, node); err != nil {
		return err
	}
	if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) {
		return fmt.Errorf("its conditions are %v", node.Status.Conditions)
	}
	return nil
}

// command finds a program on the node's PATH, and gives it nothing of the user's environment.
func (n *Node) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	for _, dir := range filepath.SplitList(n.path) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			program = path
			break
		}
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"PATH=" + n.path, "HOME=/run"}
	return cmd
}

// Run runs a program on the node. If the program fails, the error includes its output.
func (n *Node) Run(ctx context.Context, program string, args ...string) error {
	if out, err := n.command(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, out)
	}
	return nil
}

// start starts a server, with its output in /var/log, and waits until it is ready.
func (n *Node) start(ctx context.Context, ready func(context.Context) error, program string, args ...string) error {
	log, err := os.Create(filepath.Join("/var/log", program+".log"))
	if err != nil {
		return err
	}
	p, err := daemon.Start(n.command(context.WithoutCancel(ctx), program, args...), log)
	if err != nil || ready == nil {
		return err
	}
	return p.Await(ctx, ready)
}
