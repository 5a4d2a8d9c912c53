//go:build e2e

package pods

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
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
	h "github.com/provideriac/provider-iac/test/harness"
)

const (
	repoRoot = "../../.."
	local    = v1beta1.RunnerLocal
	inJob    = v1beta1.RunnerJob
)

// A world stands in for a cloud. Provisioners tell it what they do, and it can keep them waiting.
type world struct {
	t    *testing.T
	url  string
	open func()

	mu     sync.Mutex
	ledger []string
}

func newWorld(t *testing.T) *world {
	opened := make(chan struct{})
	w := &world{t: t, open: sync.OnceFunc(func() { close(opened) })}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		entry, _ := io.ReadAll(r.Body)
		w.mu.Lock()
		w.ledger = append(w.ledger, strings.TrimSpace(string(entry)))
		w.mu.Unlock()
		if r.URL.Path == "/hold" {
			<-opened
		}
	}))
	w.url = server.URL
	t.Cleanup(server.Close)
	t.Cleanup(w.open)
	return w
}

// inline makes TELL a command that adds its input to the ledger, and HOLD one that then waits for open.
func (w *world) inline(module string) h.Edit {
	post := "curl -fsS --data-binary @- " + w.url
	return h.Inline(strings.NewReplacer("TELL", post, "HOLD", post+"/hold").Replace(module))
}

// await returns the ledger once it has that many entries.
func (w *world) await(entries int) (ledger []string) {
	w.t.Helper()
	h.Eventually(w.t, fmt.Sprint("entry ", entries, " of the ledger"), func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		ledger = slices.Clone(w.ledger)
		return len(ledger) >= entries
	})
	return ledger
}

func (w *world) saw(entries ...string) {
	w.t.Helper()
	h.Equal(w.t, "the ledger", w.await(0), entries)
}

// heldModule makes three resources in turn, and stays in the second until the world is opened.
const heldModule = `
resource "terraform_data" "first" {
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

// running returns a module that runs a shell command, which stands in an HCL string.
func running(command string) string {
	return fmt.Sprintf("resource \"terraform_data\" \"d\" {\n  provisioner \"local-exec\" { command = %q }\n}\n", command)
}

// own creates the tenant's config, with a runner in YAML, and returns the edit that uses it.
func own(t *testing.T, n *h.Tenant, runner string) h.Edit {
	t.Helper()
	h.Must(t, n.Apply("{apiVersion: iac.m.crossplane.io/v1beta1, kind: ProviderConfig, metadata: {name: own}, spec: {runner: {mode: Job, "+runner+"}}}"))
	return h.UseConfig(v1beta1.ProviderConfigKind, "own")
}

// inMode runs one body of test code in either mode.
func inMode(mode v1beta1.RunnerMode, test func(*testing.T, *h.Tenant, h.Edit)) func(*testing.T, *h.Tenant) {
	return func(t *testing.T, n *h.Tenant) {
		test(t, n, n.Config("own", v1beta1.ProviderConfigSpec{Runner: &v1beta1.Runner{Mode: mode}}))
	}
}

// runnerPod returns the pod of a Workspace's apply, once it shows as running.
func runnerPod(t *testing.T, n *h.Tenant, workspace string) *corev1.Pod {
	t.Helper()
	return onlyPod(t, n, client.MatchingLabels{job.Label: n.Record(workspace).Lease.Job})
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

// says waits for Workspace db to have a message with every part, in any phase.
func says(n *h.Tenant, parts ...string) {
	n.Until("db", strings.Join(parts, ", "), func(ws *v1beta1.Workspace) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(ws.Status.AtProvider.Message, part) })
	})
}

// applies returns a Workspace's, once there is one and all have ended.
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
	text, err := os.ReadFile(filepath.Join(repoRoot, "examples", "jobs", name))
	h.Must(t, err)
	return string(text)
}

func asYAML[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := yaml.Marshal(value)
	h.Must(t, err)
	return string(text)
}
