package safety

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

// drifted requests a plan, checks that it reports drift at an address, and returns the id of the held plan.
func drifted(t *testing.T, n *h.Tenant, name, address string) string { //nolint:unparam // Every helper names its Workspace.
	t.Helper()
	ws := n.Replan(name)
	h.Equal(t, "phase", ws.Status.AtProvider.Phase, v1beta1.PhaseDrifted)
	h.Equal(t, "Ready", h.Is(ws, xpv2.TypeReady), true)
	h.Equal(t, "Drifted", h.Is(ws, v1beta1.TypeDrifted), true)
	h.Contains(t, ws.GetCondition(v1beta1.TypeDrifted).Message, address)
	return ws.Status.AtProvider.Plan.ID
}

func TestReportHoldsEveryPlanThatWouldUndoDriftAndNoOther(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
		n.Workspace("db", cloud.inline(fileModule), drift(v1beta1.DriftReport), h.Engine(engine))
		n.Ready("db")
		n.Edit("db", h.Var("note", "undoes nothing"))
		n.Ready("db")

		cloud.write("file", "by hand")
		drifted(t, n, "db", "local_file.f")
		n.Edit("db", h.Var("note", "beside the drift"))
		id := pending(n, "db", "undo drift", "local_file.f")
		h.Equal(t, "the file", cloud.read("file"), "by hand")

		n.Approve(id)
		h.Equal(t, "Drifted", h.Is(n.Ready("db"), v1beta1.TypeDrifted), false)
		h.Equal(t, "the file", cloud.read("file"), "managed")
	})
}

func TestEachDriftWaitsForItsOwnApproval(t *testing.T) {
	t.Parallel()
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("db", cloud.inline(fileModule), manual)
	approve(n, "db")

	cloud.remove("file")
	first := drifted(t, n, "db", "local_file.f")
	n.Approve(first)
	n.Ready("db")
	h.Equal(t, "the repaired file", cloud.read("file"), "managed")

	cloud.remove("file")
	second := drifted(t, n, "db", "local_file.f")
	if second == first {
		t.Fatalf("both repairs have the id %s", first)
	}
	stillPending(t, n, "db", second)
	h.Equal(t, "the file", cloud.read("file"), "")

	// Drift that someone repairs by hand leaves nothing to approve.
	cloud.write("file", "managed")
	at := n.Replan("db").Status.AtProvider
	h.Equal(t, "phase", at.Phase, v1beta1.PhaseReady)
	h.Equal(t, "plan", at.Plan, v1beta1.PlanSummary{})
}

func TestADiffThatNeverSettlesIsAppliedThreeTimesAndNamed(t *testing.T) {
	t.Parallel()
	const module = `
resource "terraform_data" "clock" {
  triggers_replace = timestamp()
  provisioner "local-exec" { command = "echo made >> CLOUD_DIR/ledger" }
}`
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("db", cloud.inline(module), pollOften)
	n.Phase("db", v1beta1.PhaseDrifted, "terraform_data.clock")
	n.Edit("db", h.Annotate("crossplane.io/poll-interval", "1h"))
	drifted(t, n, "db", "terraform_data.clock")
	cloud.checkLedger("made", "made", "made", "made") // The create, and three repairs.

	n.Edit("db", cloud.inline(strings.Replace(module, "timestamp()", `"steady"`, 1)))
	h.Equal(t, "Drifted", h.Is(n.Ready("db"), v1beta1.TypeDrifted), false)
}

func TestRealDriftIsRepairedHoweverOftenItReturns(t *testing.T) {
	t.Parallel()
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("db", cloud.inline(fileModule))
	n.Ready("db")
	for range 5 {
		cloud.remove("file")
		n.Replan("db")
		n.Ready("db")
		h.Equal(t, "the file", cloud.read("file"), "managed")
	}
}
