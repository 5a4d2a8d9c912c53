package interruption

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

const (
	// largeModule's state does not compress into one chunk.
	largeModule = `
resource "random_bytes" "noise" { length = 600000 }
output "id" { value = nonsensitive(sha256(random_bytes.noise.hex)) }
`
	smallModule = `
resource "terraform_data" "here" { triggers_replace = path.cwd }
output "id" { value = terraform_data.here.id }
`
)

// shell runs a script in dir, as an administrator of a cluster.
func shell(t *testing.T, c *h.Cluster, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + tools.Path(t), "KUBECONFIG=" + c.Kubeconfig(), "HOME=" + t.TempDir()}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s\n%s", err, script, out)
	}
}

func TestTheBackupPageMovesAStoreToANewCluster(t *testing.T) {
	t.Parallel()
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(suite.RepoFile(t, "docs/backup.md"), -1)
	if len(blocks) != 4 {
		t.Fatalf("the page has %d shell blocks, and the tests know four", len(blocks))
	}
	// The third block restores from a bucket, which the storage suite runs.
	backUp, restore, rescue, dir := blocks[0][1], blocks[1][1], blocks[3][1], t.TempDir()

	old := h.New(t, h.Options{})
	n := old.Tenant(t)
	n.Workspace("large", h.Inline(largeModule), h.WriteSecret("large"))
	n.Workspace("small", h.Inline(smallModule), n.Config("own", v1beta1.ProviderConfigSpec{}),
		h.Engine(v1beta1.EngineTerraform), h.Annotate("crossplane.io/external-name", "renamed"))
	ids := map[string]string{"large": h.Output(n.Ready("large"), "id"), "small": h.Output(n.Ready("small"), "id")}
	shell(t, old, dir, backUp)

	for name, chunks := range map[string]int{"large": 2, "renamed": 0} {
		r := n.Record(name)
		stored := r.Content(r.State.Current)
		h.Equal(t, "chunks of "+name, stored.Chunks, chunks)
		shell(t, old, dir, strings.Replace(rescue, "team-a/db", n.Namespace+"/"+name, 1))
		rescued, err := os.ReadFile(filepath.Join(dir, "terraform.tfstate"))
		h.Must(t, err)
		h.Equal(t, "the rescued state of "+name, blob.Sum(rescued), stored.Digest)
	}

	old.Provider.Stop()
	old.Stop()
	h.Must(t, controlplane.RemoveAll(old.WorkDir))
	fresh := h.New(t, h.Options{NoProvider: true})
	h.Must(t, fresh.Client.Delete(t.Context(), &v1beta1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "default"}}))
	h.Must(t, fresh.Client.DeleteAllOf(t.Context(), &v1beta1.ModulePolicy{}))
	fresh.StartProvider(t, controlplane.ProviderOptions{WorkDir: old.WorkDir})
	n = fresh.Tenant(t)
	shell(t, fresh, dir, restore)
	n.Workspace("forgotten", h.Inline(smallModule), h.With(func(p *v1beta1.WorkspaceParameters) { p.RequireExistingState = true }))

	for name, id := range ids {
		h.Equal(t, "the id of "+name, h.Output(n.Ready(name), "id"), id)
		h.Eventually(t, "the event of adoption", func() bool { return strings.Contains(n.Events(name), "AdoptedState") })
		runs := n.Runs(name)
		if len(runs) == 0 {
			t.Errorf("%s was not planned", name)
		}
		for _, r := range runs {
			h.Equal(t, "the changes of "+r.Name, r.Status.Changes, nil)
			h.Contains(t, r.Status.Message, "No changes")
		}
	}
	h.Eventually(t, "the connection Secret", func() bool { return n.Secret("large")["id"] == ids["large"] })
	n.Phase("forgotten", v1beta1.PhaseBlocked, "requireExistingState")
}
