package cli

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

// folderOf writes files to a new folder. Scripts are executable.
func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path, mode := filepath.Join(dir, name), fs.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		harness.Must(t, os.WriteFile(path, []byte(content), mode))
	}
	return dir
}

// filesIn reads all that is under a folder.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	harness.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

// A localEngine runs OpenTofu or Terraform in a folder, as a user would.
type localEngine struct {
	t      *testing.T
	engine v1beta1.EngineName
	dir    string
}

func (e localEngine) run(args ...string) string {
	e.t.Helper()
	program := map[v1beta1.EngineName]string{v1beta1.EngineOpenTofu: "tofu", v1beta1.EngineTerraform: "terraform"}[e.engine]
	cmd := exec.CommandContext(e.t.Context(), tools.Bin(e.t, program), args...)
	cmd.Dir = e.dir
	cmd.Env = []string{"PATH=" + tools.Path(e.t), "HOME=" + e.t.TempDir(), "TF_CLI_CONFIG_FILE=" + tools.CLIConfig(e.t), "CHECKPOINT_DISABLE=1", "TF_INPUT=0"}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		e.t.Fatalf("%s %s: %v\n%.5000s\n%.5000s", program, strings.Join(args, " "), err, out, stderr.String())
	}
	return string(out)
}

// plansNothing checks what an export promises: a plain init and plan find no changes.
func (e localEngine) plansNothing() {
	e.t.Helper()
	e.run("init", "-no-color")
	e.run("plan", "-no-color", "-detailed-exitcode")
}

// resourceIDs returns the ids of the resources in a state, by address.
func resourceIDs(t *testing.T, state string) map[string]string {
	t.Helper()
	var parsed struct {
		Resources []struct {
			Module    string `json:"module"`
			Type      string `json:"type"`
			Name      string `json:"name"`
			Instances []struct {
				Key        json.RawMessage `json:"index_key"`
				Attributes struct {
					ID string `json:"id"`
				} `json:"attributes"`
			} `json:"instances"`
		} `json:"resources"`
	}
	harness.Must(t, json.Unmarshal([]byte(state), &parsed))
	ids := map[string]string{}
	for _, r := range parsed.Resources {
		for _, i := range r.Instances {
			ids[r.Module+"."+r.Type+"."+r.Name+string(i.Key)] = i.Attributes.ID
		}
	}
	if len(ids) == 0 {
		t.Fatal("the state has no resources")
	}
	return ids
}

// resumesUnchanged unpauses an imported Workspace. Its approval policy is Manual, so only an empty plan
// makes it Ready.
func resumesUnchanged(t *testing.T, n *harness.Tenant, name string) {
	t.Helper()
	n.Edit(name, harness.Annotate("crossplane.io/paused", "false"))
	at := n.Until(name, "the first plan", func(ws *v1beta1.Workspace) bool {
		phase := ws.Status.AtProvider.Phase
		return phase != v1beta1.PhasePending && phase != v1beta1.PhasePlanning && phase != v1beta1.PhaseApplying
	}).Status.AtProvider
	if at.Phase != v1beta1.PhaseReady {
		t.Fatalf("the first plan is not empty: %s: %s", at.Phase, at.Message)
	}
}

// namespaceHolds returns the names of the Workspaces, actions and Secrets in the tenant's namespace.
func namespaceHolds(t *testing.T, n *harness.Tenant) []string {
	t.Helper()
	workspaces, actions, secrets := &v1beta1.WorkspaceList{}, &v1beta1.WorkspaceActionList{}, &corev1.SecretList{}
	for _, list := range []client.ObjectList{workspaces, actions, secrets} {
		harness.Must(t, n.Cluster.Client.List(t.Context(), list, client.InNamespace(n.Namespace)))
	}
	var names []string
	for _, o := range workspaces.Items {
		names = append(names, "workspace/"+o.Name)
	}
	for _, o := range actions.Items {
		names = append(names, "action/"+o.Name)
	}
	for _, o := range secrets.Items {
		names = append(names, "secret/"+o.Name)
	}
	return names
}

func leftNothing(t *testing.T, n *harness.Tenant, name string) {
	t.Helper()
	harness.Equal(t, "what is in the namespace", namespaceHolds(t, n), nil)
	if _, err := n.Cluster.Store.Get(t.Context(), n.Key(name)); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the store has a record of %s: %v", name, err)
	}
}
