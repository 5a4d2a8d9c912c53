package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

type (
	params = v1beta1.WorkspaceParameters
	texts  = map[string]string
)

const (
	pollInterval  = "crossplane.io/poll-interval"
	byteOrderMark = "\ufeff"
)

// echoModule returns a module that outputs each of its variables. The argument maps their names to their types.
func echoModule(variables texts) string {
	var module strings.Builder
	for name, kind := range variables {
		if kind != "" {
			kind = "type = " + kind
		}
		fmt.Fprintf(&module, "variable %[1]q { %[2]s }\noutput %[1]q { value = var.%[1]s }\n", name, kind)
	}
	return module.String()
}

func withEntrypoint(dir string) h.Edit { return h.With(func(p *params) { p.Entrypoint = dir }) }

func withVars(vars ...v1beta1.Var) h.Edit {
	return h.With(func(p *params) { p.Vars = append(p.Vars, vars...) })
}

func withVarFiles(files ...v1beta1.VarFile) h.Edit {
	return h.With(func(p *params) { p.VarFiles = files })
}

func withVarMap(json string) h.Edit { return h.With(func(p *params) { p.VarMap = rawJSON(json) }) }

func withEnv(env ...v1beta1.EnvVar) h.Edit { return h.With(func(p *params) { p.Env = env }) }

func rawJSON(text string) *runtime.RawExtension { return &runtime.RawExtension{Raw: []byte(text)} }

func keyRef(name, key string) *v1beta1.KeyReference {
	return &v1beta1.KeyReference{Name: name, Key: key}
}

func configRef(namespace, name, key string) *v1beta1.ConfigKeyReference {
	return &v1beta1.ConfigKeyReference{Namespace: namespace, KeyReference: *keyRef(name, key)}
}

// credentialFile puts text in a Secret, and returns the credential that reads it.
func credentialFile(n *h.Tenant, filename, text string) v1beta1.Credential {
	name := "file-" + strings.ToLower(rand.Text())
	n.SetSecret(name, texts{"text": text})
	return v1beta1.Credential{Filename: filename, Source: xpv2.CredentialsSourceSecret, SecretRef: configRef(n.Namespace, name, "text")}
}

// applied waits for Ready. Unlike Tenant.Ready, it fails the test as soon as a run fails.
func applied(t *testing.T, n *h.Tenant, name string) *v1beta1.Workspace {
	t.Helper()
	ws := n.Until(name, "Ready", func(ws *v1beta1.Workspace) bool {
		phase := ws.Status.AtProvider.Phase
		return phase == v1beta1.PhaseFailed || phase == v1beta1.PhaseReady && h.Is(ws, xpv2.TypeReady) && h.Is(ws, xpv2.TypeSynced)
	})
	if at := ws.Status.AtProvider; at.Phase == v1beta1.PhaseFailed {
		t.Fatalf("Workspace %s failed: %s", name, at.Message)
	}
	return ws
}

// refused waits until the current spec is Failed or Blocked.
func refused(n *h.Tenant, name string) *v1beta1.Workspace {
	return n.Until(name, "Failed or Blocked", func(ws *v1beta1.Workspace) bool {
		return ws.Status.AtProvider.Phase == v1beta1.PhaseFailed || ws.Status.AtProvider.Phase == v1beta1.PhaseBlocked
	})
}

// staysApplied requests a plan, and fails the test unless it is empty.
func staysApplied(t *testing.T, n *h.Tenant, name string) {
	t.Helper()
	before := n.Record(name).Epoch
	n.Replan(name)
	applied(t, n, name)
	h.Equal(t, "applies of "+name+" after a plan that should be empty", n.Record(name).Epoch, before)
}

// awaitApply waits until a Workspace's nth apply has started. Call it before applied when the plan and the apply are both slow, so
// that each gets a full timeout.
func awaitApply(n *h.Tenant, name string, nth int) {
	n.Until(name, fmt.Sprint("apply number ", nth), func(ws *v1beta1.Workspace) bool {
		at := ws.Status.AtProvider
		return at.Phase == v1beta1.PhaseFailed || at.LastRun != "" && n.Record(name).Epoch >= nth
	})
}

// lastRun waits until the Run that a status names has ended, and returns it.
func lastRun(t *testing.T, n *h.Tenant, ws *v1beta1.Workspace) *v1beta1.Run {
	t.Helper()
	r := &v1beta1.Run{}
	h.Eventually(t, "the end of Run "+ws.Status.AtProvider.LastRun, func() bool {
		return n.Read(ws.Status.AtProvider.LastRun, r) && r.Status.Result != v1beta1.RunRunning
	})
	return r
}

// outputsOf returns the outputs in a Workspace's status. Strings are unquoted, and other values are JSON.
func outputsOf(ws *v1beta1.Workspace) texts {
	outputs := texts{}
	for name := range ws.Status.AtProvider.Outputs {
		outputs[name] = h.Output(ws, name)
	}
	return outputs
}

// storedState returns a Workspace's built-in state, or "" if it has none.
func storedState(t *testing.T, n *h.Tenant, name string) string {
	t.Helper()
	r := n.Record(name)
	for _, v := range r.Versions {
		if v.Number == r.State.Current {
			state, err := blob.Read(t.Context(), n.Cluster.Store, v.Content)
			h.Must(t, err)
			return string(state)
		}
	}
	return ""
}

// randomText returns text that does not compress to less than size.
func randomText(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return base64.StdEncoding.EncodeToString(data)
}

// writeFile writes an executable file, and its folder.
func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	h.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	h.Must(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

// filesUnder returns the size of each regular file under dir. It skips files that vanish during the walk.
func filesUnder(dir string) map[string]int64 {
	sizes := map[string]int64{}
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			sizes[path] = info.Size()
		}
		return nil
	})
	return sizes
}

// A gate holds an apply open until the test lets it through.
type gate struct {
	t   *testing.T
	dir string
}

func newGate(t *testing.T) gate { return gate{t: t, dir: t.TempDir()} }

// provisioner returns a block that waits until the gate is opened or the test ends.
func (g gate) provisioner() string {
	return fmt.Sprintf(`provisioner "local-exec" {
    command = "echo >> '%[1]s/arrivals'; while [ -d '%[1]s' ] && [ ! -e '%[1]s/open' ]; do sleep 0.1; done"
  }`, g.dir)
}

func (g gate) arrivals() int { return len(suite.Content(filepath.Join(g.dir, "arrivals"))) }

func (g gate) await() {
	g.t.Helper()
	h.Eventually(g.t, "the apply to reach its provisioner", func() bool { return g.arrivals() > 0 })
}

func (g gate) open() { writeFile(g.t, filepath.Join(g.dir, "open"), "") }
