//go:build e2e

package pods

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/exec/job"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

const (
	repoRoot = "../../.."
	local    = v1beta1.RunnerLocal
	inJob    = v1beta1.RunnerJob
)

// A fakeCloud is an HTTP server that keeps a ledger of what provisioners did, and can make a provisioner wait.
type fakeCloud struct {
	t    *testing.T
	url  string
	open func()

	mu     sync.Mutex
	ledger []string
}

func newFakeCloud(t *testing.T) *fakeCloud {
	opened := make(chan struct{})
	cloud := &fakeCloud{t: t, open: sync.OnceFunc(func() { close(opened) })}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		entry, _ := io.ReadAll(r.Body)
		cloud.mu.Lock()
		cloud.ledger = append(cloud.ledger, strings.TrimSpace(string(entry)))
		cloud.mu.Unlock()
		if r.URL.Path == "/hold" {
			<-opened
		}
	}))
	cloud.url = server.URL
	t.Cleanup(server.Close)
	t.Cleanup(cloud.open)
	return cloud
}

// inline sets an inline module, after replacing two placeholders. TELL becomes a command that adds its input to the ledger. HOLD
// does the same, and then waits until the test calls open.
func (cloud *fakeCloud) inline(module string) h.Edit {
	post := "curl -fsS --data-binary @- " + cloud.url
	return h.Inline(strings.NewReplacer("TELL", post, "HOLD", post+"/hold").Replace(module))
}

// await returns the ledger once it has that many entries.
func (cloud *fakeCloud) await(entries int) (ledger []string) {
	cloud.t.Helper()
	h.Eventually(cloud.t, fmt.Sprint("entry ", entries, " of the ledger"), func() bool {
		cloud.mu.Lock()
		defer cloud.mu.Unlock()
		ledger = slices.Clone(cloud.ledger)
		return len(ledger) >= entries
	})
	return ledger
}

func (cloud *fakeCloud) checkLedger(entries ...string) {
	cloud.t.Helper()
	h.Equal(cloud.t, "the ledger", cloud.await(0), entries)
}

// heldModule creates three resources in turn. The second create waits until the test calls fakeCloud.open.
const heldModule = `
resource "terraform_data" "first" {
  input = sensitive("so that the journal cannot rebuild it")
  provisioner "local-exec" { command = "echo +first | TELL" }
}
resource "terraform_data" "held" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" { command = "echo +held | HOLD" }
}
resource "terraform_data" "last" {
  depends_on = [terraform_data.held]
  provisioner "local-exec" { command = "echo +last | TELL" }
}`

const smallModule = `resource "terraform_data" "d" {}`

// commandModule returns a module whose provisioner runs a shell command. The command is put in an HCL string.
func commandModule(command string) string {
	return fmt.Sprintf("resource \"terraform_data\" \"d\" {\n  provisioner \"local-exec\" { command = %q }\n}\n", command)
}

// jobConfig creates the tenant's own config in Job mode, with further runner fields given as YAML. It returns
// the edit that uses the config.
func jobConfig(t *testing.T, n *h.Tenant, runner string) h.Edit {
	t.Helper()
	h.Must(t, n.Apply("{apiVersion: iac.m.crossplane.io/v1beta1, kind: ProviderConfig, metadata: {name: own}, spec: {runner: {mode: Job, "+runner+"}}}"))
	return h.UseConfig(v1beta1.ProviderConfigKind, "own")
}

// inMode adapts a test so that it runs with a config in the given runner mode.
func inMode(mode v1beta1.RunnerMode, test func(*testing.T, *h.Tenant, h.Edit)) func(*testing.T, *h.Tenant) {
	return func(t *testing.T, n *h.Tenant) {
		test(t, n, n.Config("own", v1beta1.ProviderConfigSpec{Runner: &v1beta1.Runner{Mode: mode}}))
	}
}

// runnerPod returns the pod of the apply of the Workspace db, once it shows as running.
func runnerPod(t *testing.T, n *h.Tenant) *corev1.Pod {
	t.Helper()
	return onlyPod(t, n, client.MatchingLabels{job.Label: n.Record("db").Lease.Job})
}

func providerPod(t testing.TB, n *h.Tenant, deployment string) *corev1.Pod {
	t.Helper()
	return onlyPod(t, n, client.InNamespace(controlplane.Namespace), client.MatchingLabels{"app.kubernetes.io/name": deployment})
}

func onlyPod(t testing.TB, n *h.Tenant, selectors ...client.ListOption) *corev1.Pod {
	t.Helper()
	pods := &corev1.PodList{}
	h.Eventually(t, fmt.Sprint("one running pod with ", selectors), func() bool {
		h.Must(t, n.Cluster.Client.List(t.Context(), pods, selectors...))
		return len(pods.Items) == 1 && pods.Items[0].Status.Phase == corev1.PodRunning
	})
	return &pods.Items[0]
}

func awaitGone(t *testing.T, n *h.Tenant, obj client.Object) {
	t.Helper()
	h.Eventually(t, obj.GetName()+" to go", func() bool {
		err := n.Cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)
		h.Must(t, client.IgnoreNotFound(err))
		return err != nil
	})
}

// awaitMessage waits for Workspace db to have a message with every part, in any phase.
func awaitMessage(n *h.Tenant, parts ...string) {
	n.Until("db", strings.Join(parts, ", "), func(ws *v1beta1.Workspace) bool {
		return suite.ContainsAll(ws.Status.AtProvider.Message, parts...)
	})
}

// applies waits until a Workspace has at least one apply Run and all of them have ended, and returns them.
func applies(t *testing.T, n *h.Tenant, name string) (runs []v1beta1.Run) {
	t.Helper()
	h.Eventually(t, "the end of the applies", func() bool {
		runs = slices.DeleteFunc(n.Runs(name), func(r v1beta1.Run) bool { return r.Spec.Type != v1beta1.RunApply })
		return len(runs) > 0 && !slices.ContainsFunc(runs, func(r v1beta1.Run) bool { return r.Status.Result == "" || r.Status.Result == v1beta1.RunRunning })
	})
	return runs
}

func example(t *testing.T, name string) string {
	t.Helper()
	return suite.RepoFile(t, "examples/jobs/"+name)
}

func asYAML[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := yaml.Marshal(value)
	h.Must(t, err)
	return string(text)
}
