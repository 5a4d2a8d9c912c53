package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/node"
	"github.com/provideriac/provider-iac/test/tools"
)

// Under test/node/enter.sh, the shared cluster has a real node. The chart installs the provider
// there, from the image of `make package`, and every config that names no mode has runner.mode: Job.

const (
	labelPodSecurity = "pod-security.kubernetes.io/enforce"
	podUser          = 2000
)

// ChartValues are further values files for the chart. Set them before Main.
var ChartValues []string

// installChart starts the node, and installs the chart.
func (c *Cluster) installChart(ctx context.Context) error {
	root, rootErr := tools.ModuleRoot()
	set, setErr := tools.Find()
	tests, err := node.MountAsUser(ctx, hostPaths[0].Path, podUser)
	if err := errors.Join(rootErr, setErr, err); err != nil {
		return err
	}
	if c.Node, err = node.Start(ctx, c.ControlPlane, filepath.Join(root, "bin", "package", "provider-iac-"+runtime.GOARCH+".tar")); err != nil {
		return err
	}
	restrict := fmt.Sprintf(`{"metadata": {"labels": {%q: "restricted"}}}`, labelPodSecurity)
	values := filepath.Join(c.dir, "values.json")
	mounts, _ := json.Marshal(map[string][]corev1.VolumeMount{"extraVolumeMounts": { //nolint:errchkjson // It is plain data.
		{Name: "mirror", MountPath: "/mirror", ReadOnly: true},
		// The image has no Terraform, so a Job can get it only from the provider.
		{Name: "terraform", MountPath: "/usr/local/bin/terraform", ReadOnly: true},
		{Name: "tests", MountPath: hostPaths[0].Path},
	}})
	if err := errors.Join(
		c.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: controlplane.Namespace}}, client.RawPatch(client.Merge.Type(), []byte(restrict))),
		c.Node.Claim(ctx, controlplane.Namespace, "mirror", set.Mirror()),
		c.Node.Claim(ctx, controlplane.Namespace, "terraform", filepath.Join(set.BinDir(), "terraform")),
		c.Node.Claim(ctx, controlplane.Namespace, "tests", tests),
		os.WriteFile(values, mounts, 0o600),
	); err != nil {
		return err
	}
	// The control plane has the CRDs already, so that its garbage collector knows them from the start.
	args := []string{
		"install", "provider-iac", filepath.Join(root, "cluster", "charts", "provider-iac"), "--kubeconfig", c.Kubeconfig(), "--namespace", controlplane.Namespace,
		"--take-ownership", "--force-conflicts", "--wait", "--timeout", waitTimeout.String(), "--values", filepath.Join(root, "test", "harness", "pods.yaml"), "--values", values,
	}
	for _, file := range ChartValues {
		args = append(args, "--values", file)
	}
	if err := c.Node.Run(ctx, "helm", args...); err != nil {
		return fmt.Errorf("%w\n%s", err, c.Log())
	}
	return nil
}

// adaptRunner fits a config's runner to this cluster. On a node the default mode is Job, and a Job
// gets a volume mount instead of hostPaths.
func (c *Cluster) adaptRunner(r *v1beta1.Runner) *v1beta1.Runner {
	if c.Node == nil {
		return r
	}
	r = cmp.Or(r.DeepCopy(), &v1beta1.Runner{})
	r.Mode = cmp.Or(r.Mode, v1beta1.RunnerJob)
	if r.Mode != v1beta1.RunnerJob || r.HostPaths == nil {
		return r
	}
	t := cmp.Or(r.PodTemplate, &v1beta1.PodTemplate{})
	t.Volumes = append(t.Volumes, v1beta1.Volume{Name: "tests", PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "tests"}})
	t.VolumeMounts = append(t.VolumeMounts, v1beta1.VolumeMount{Name: "tests", MountPath: hostPaths[0].Path})
	r.HostPaths, r.PodTemplate = nil, t
	return r
}
