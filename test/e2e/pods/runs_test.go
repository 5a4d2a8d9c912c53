//go:build e2e

package pods

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/exec/job"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
)

const accountToken = "/var/run/secrets/kubernetes.io/serviceaccount/token"

// userOf asks the API server whose token this is.
func userOf(t *testing.T, n *h.Tenant, token string) string {
	t.Helper()
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	n.Create(review)
	return review.Status.User.Username
}

func testLocalSandbox(t *testing.T, n *h.Tenant) {
	w := newWorld(t)
	module := w.inline(running("uname -n | TELL; cat " + accountToken + " 2>&1 | TELL"))
	n.Workspace("confined", module, n.Config("own", v1beta1.ProviderConfigSpec{Runner: &v1beta1.Runner{Mode: local}}))
	n.Ready("confined")
	w.saw(providerPod(t, n, "provider-iac").Name, "cat: "+accountToken+": Permission denied")

	// It is the sandbox that hides it.
	n.Workspace("trusted", module, n.SharedConfig(v1beta1.ProviderConfigSpec{Runner: &v1beta1.Runner{Mode: local, UseProviderIdentity: true}}))
	h.Equal(t, "the token", userOf(t, n, w.await(4)[3]), "system:serviceaccount:"+controlplane.Namespace+":"+controlplane.ServiceAccount)
}

// The image has no Terraform, the pod no mirror, and the node no way out.
func testJobSecrecy(t *testing.T, n *h.Tenant) {
	const password, token = "correct-horse-battery", "/tmp/provider-iac/link/token"
	w := newWorld(t)
	n.SetSecret("login", map[string]string{"password": password})
	config := n.Config("own", v1beta1.ProviderConfigSpec{Env: []v1beta1.ConfigEnvVar{
		{Name: "PASSWORD", SecretKeyRef: &v1beta1.ConfigKeyReference{KeyReference: v1beta1.KeyReference{Name: "login", Key: "password"}}},
	}})
	n.Workspace("db", config, h.Engine(v1beta1.EngineTerraform), w.inline(`resource "random_pet" "p" {}`+"\n"+running(
		"echo $(uname -n) $(id -u) $PASSWORD | TELL; cat "+token+" /proc/1/root"+token+" "+accountToken+" 2>&1 | HOLD")))
	ledger := w.await(2)
	pod := runnerPod(t, n, "db")
	name := pod.Labels[job.Label]
	h.Equal(t, "the pod's namespace", pod.Namespace, n.Namespace)
	h.Equal(t, "the run's host, user and password", ledger[0], name+" 2000 "+password)
	h.Equal(t, "what the module could read", strings.Split(ledger[1], "\n"), []string{
		"cat: " + token + ": Permission denied", "cat: /proc/1/root" + token + ": Permission denied", "cat: " + accountToken + ": No such file or directory",
	})

	secrets := &corev1.SecretList{}
	h.Must(t, n.Cluster.Client.List(t.Context(), secrets, client.MatchingLabels{job.Label: name}))
	if len(secrets.Items) != 1 {
		t.Fatalf("the Job has %d Secrets", len(secrets.Items))
	}
	shown := asYAML(t, pod) + n.Cluster.Node.Logs(pod.Namespace, pod.Name)
	h.Contains(t, shown, "Starting a run")
	for _, secret := range []string{password, string(secrets.Items[0].Data["token"])} {
		h.Equal(t, "the pod or its log shows "+secret, strings.Contains(shown, secret), false)
	}
	w.open()
	h.Equal(t, "resources", n.Ready("db").Status.AtProvider.ResourceCount, 2)
}

func testApprovalAndDrift(t *testing.T, n *h.Tenant) {
	path := filepath.Join(t.TempDir(), "managed")
	content := func() string {
		text, _ := os.ReadFile(path)
		return string(text)
	}
	n.Workspace("db", h.With(func(p *v1beta1.WorkspaceParameters) { p.ApprovalPolicy = v1beta1.ApprovalManual }),
		h.Inline(fmt.Sprintf("resource \"local_file\" \"f\" {\n  filename = %q\n  content = \"hello\"\n}", path)))
	approve := func(phase v1beta1.Phase, before string) {
		plan := n.Phase("db", phase).Status.AtProvider.Plan
		h.Equal(t, "the file before the approval", content(), before)
		n.Approve(plan.ID)
		n.Ready("db")
		h.Equal(t, "the file", content(), "hello")
	}
	approve(v1beta1.PhaseAwaitingApproval, "")
	h.Must(t, os.WriteFile(path, []byte("tampered"), 0o600))
	n.Replan("db")
	approve(v1beta1.PhaseDrifted, "tampered")
}

func testIdentities(t *testing.T, first *h.Tenant) {
	for account, n := range map[string]*h.Tenant{"payments": first, "search": first.Cluster.Tenant(t)} {
		w := newWorld(t)
		n.Create(&corev1.ServiceAccount{ObjectMeta: n.Meta(account)})
		// The token is good only for as long as its pod is there.
		n.Workspace("db", w.inline(running("HOLD < /var/run/secrets/cloud/token")), own(t, n, "serviceAccountName: "+account+`, podTemplate: {
  volumes: [{name: identity, projected: {sources: [{serviceAccountToken: {path: token}}]}}],
  volumeMounts: [{name: identity, mountPath: /var/run/secrets/cloud, readOnly: true}]}`))
		h.Equal(t, "the run's identity", userOf(t, n, w.await(1)[0]), "system:serviceaccount:"+n.Namespace+":"+account)
		w.open()
		n.Ready("db")
	}
}

func testExample(t *testing.T, n *h.Tenant) {
	h.Must(t, n.Apply(example(t, "team.yaml")))
	h.Contains(t, h.Output(n.Ready("name"), "name"), "eu-west-1-")
}

// A file that an apply makes in its folder is there for later runs.
func testFiles(t *testing.T, n *h.Tenant, config h.Edit) {
	w := newWorld(t)
	n.Workspace("db", config, w.inline(`
resource "local_file" "f" {
  filename = "out/made.txt"
  content  = "by an apply"
}
resource "terraform_data" "d" {
  depends_on = [local_file.f]
  provisioner "local-exec" {
    when    = destroy
    command = "TELL < out/made.txt"
  }
}`))
	n.Ready("db")
	n.Replan("db")
	n.Ready("db")
	h.Equal(t, "applies", n.Record("db").Epoch, 1)
	n.Delete("db")
	n.Gone("db")
	w.saw("by an apply")
}

func testTimeout(t *testing.T, n *h.Tenant, config h.Edit) {
	w := newWorld(t)
	n.Workspace("db", config, w.inline(heldModule), h.With(func(p *v1beta1.WorkspaceParameters) { p.Timeout = "40s" }))
	w.await(2)
	run := applies(t, n, "db")[0]
	h.Equal(t, "the result", run.Status.Result, v1beta1.RunInterrupted)
	h.Contains(t, run.Status.Message, "timeout of 40s", "The state is saved", "terraform_data.held")
	w.open()
	n.Replan("db")
	n.Ready("db")
	w.saw("+first", "+held", "+held", "+last")
}
