//go:build e2e

package upgrade

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

// module has one resource, which is replaced when v changes. Its provisioners write +v and -v to a
// ledger, so the test counts creates and destroys without asking the provider.
const module = `
variable "v" { default = "a" }
resource "terraform_data" "thing" {
  triggers_replace = var.v
  provisioner "local-exec" {
    command = "echo +${self.triggers_replace} | APPEND"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "echo -${self.triggers_replace} | APPEND"
  }
}
output "v" { value = terraform_data.thing.triggers_replace }
output "id" { value = terraform_data.thing.id }
output "secret" {
  value     = "secret-${terraform_data.thing.id}"
  sensitive = true
}
`

// A workspace is applied with v = "a" by the earlier provider, and with v = "b" by this one.
type workspace struct {
	*h.Tenant

	t                    *testing.T
	name, module, ledger string

	// bucket holds the state. It is nil for built-in state.
	bucket *bucket
	// manual means that the plan for "b" is made before the upgrade, and waits for approval.
	manual bool
	// keepPlan means that no new plan is requested, so the plan that the earlier provider saved is approved.
	keepPlan bool

	before snapshot
}

// A snapshot is what an upgrade must not change.
type snapshot struct {
	Phase         v1beta1.Phase
	WaitingPlan   string
	ID            string
	Secret        map[string]string
	StateVersions []v1beta1.StateVersion
	StateInS3     map[string]string
	Ledger        string
}

func newWorkspace(t *testing.T, n *h.Tenant, name string) *workspace {
	t.Helper()
	ledger := filepath.Join(t.TempDir(), "ledger")
	return &workspace{Tenant: n, t: t, name: name, ledger: ledger, module: strings.ReplaceAll(module, "APPEND", h.Appender(t, ledger))}
}

func (w *workspace) create(engine v1beta1.EngineName, edits ...h.Edit) {
	if w.manual {
		edits = append(edits, h.With(func(p *v1beta1.WorkspaceParameters) { p.ApprovalPolicy = v1beta1.ApprovalManual }))
	}
	w.Workspace(w.name, append([]h.Edit{h.Inline(w.module), h.Engine(engine), h.WriteSecret(w.name)}, edits...)...)
}

func (w *workspace) awaitPlan() string {
	return w.Phase(w.name, v1beta1.PhaseAwaitingApproval).Status.AtProvider.Plan.ID
}

func (w *workspace) approveIfManual() {
	if w.manual {
		w.Approve(w.awaitPlan())
	}
}

func (w *workspace) editIfManual() {
	if w.manual {
		w.Edit(w.name, h.Var("v", "b"))
	}
}

// proceedToB approves the plan that waited through the upgrade, or else makes the edit.
func (w *workspace) proceedToB() {
	if w.manual {
		w.Approve(w.before.WaitingPlan)
	} else {
		w.Edit(w.name, h.Var("v", "b"))
	}
}

func (w *workspace) awaitApplied(v, ledger string) {
	id := h.Output(w.OutputIs(w.name, "v", v), "id")
	h.Eventually(w.t, w.what("the connection Secret"), func() bool { return w.Secret(w.name)["secret"] == "secret-"+id })
	h.Equal(w.t, w.what("the ledger"), w.readLedger(), ledger)
}

func (w *workspace) remember() {
	if w.manual {
		w.awaitPlan()
	}
	w.before = w.snapshot(w.Get(w.name))
	h.Equal(w.t, w.what("the state is in the built-in store"), len(w.before.StateVersions) > 0, w.bucket == nil)
	h.Equal(w.t, w.what("the state is in S3"), len(w.before.StateInS3) > 0, w.bucket != nil)
}

// checkUnchanged has the new provider finish a plan, and then compares with the snapshot from before.
func (w *workspace) checkUnchanged() {
	ws := w.Get(w.name)
	if !w.keepPlan {
		ws = w.Replan(w.name)
	}
	h.Equal(w.t, w.what("what the upgrade changed"), w.snapshot(ws), w.before)
}

func (w *workspace) awaitDestroyed() {
	if w.manual {
		w.approveDestroy()
	}
	w.Gone(w.name)
	h.Equal(w.t, w.what("the ledger"), w.readLedger(), "+a -a +b -b")
	if w.bucket != nil {
		h.Equal(w.t, w.what("what is left in S3"), w.bucket.objects(), map[string]string{})
	}
}

func (w *workspace) approveDestroy() {
	ws := w.Until(w.name, "the plan to destroy", func(ws *v1beta1.Workspace) bool {
		at := ws.Status.AtProvider
		return at.Phase == v1beta1.PhaseAwaitingApproval && at.Plan.ID != w.before.WaitingPlan
	})
	w.Approve(ws.Status.AtProvider.Plan.ID)
}

func (w *workspace) snapshot(ws *v1beta1.Workspace) snapshot {
	at := ws.Status.AtProvider
	s := snapshot{Phase: at.Phase, ID: h.Output(ws, "id"), Secret: w.Secret(w.name), StateVersions: at.StateVersions, Ledger: w.readLedger()}
	if w.manual {
		s.WaitingPlan = at.Plan.ID
	}
	if w.bucket != nil {
		s.StateInS3 = w.bucket.objects()
	}
	return s
}

func (w *workspace) readLedger() string {
	content, err := os.ReadFile(w.ledger)
	h.Must(w.t, err)
	return strings.Join(strings.Fields(string(content)), " ")
}

func (w *workspace) what(thing string) string { return w.Namespace + "/" + w.name + ": " + thing }
