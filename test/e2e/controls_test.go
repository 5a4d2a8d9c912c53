package e2e

import (
	"os"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

func TestManagementPolicies(t *testing.T) {
	t.Parallel()
	const (
		observe, create = xpv2.ManagementActionObserve, xpv2.ManagementActionCreate
		update, remove  = xpv2.ManagementActionUpdate, xpv2.ManagementActionDelete
	)
	n := h.Shared(t).Tenant(t)
	path, module := managedFile(t)
	held := func(phase v1beta1.Phase, ready bool, file string) {
		t.Helper()
		n.Phase("db", phase, "1 to add", "management policies")
		ws := n.Replan("db")
		h.Equal(t, "phase", ws.Status.AtProvider.Phase, phase)
		h.Equal(t, "Ready", h.Is(ws, xpv2.TypeReady), ready)
		h.Equal(t, "Synced", h.Is(ws, xpv2.TypeSynced), true)
		h.Equal(t, "the file", suite.Content(path), file)
	}

	n.Workspace("db", module, h.Policies(observe))
	held(v1beta1.PhasePending, false, "")
	n.Edit("db", h.Policies(observe, update))
	held(v1beta1.PhasePending, false, "")

	n.Edit("db", h.Policies(observe, create, remove))
	applied(t, n, "db")
	h.Must(t, os.WriteFile(path, []byte("tampered"), 0o600))
	n.Replan("db")
	held(v1beta1.PhaseDrifted, true, "tampered")
	h.Contains(t, n.Get("db").GetCondition(v1beta1.TypeDrifted).Message, "local_file.f")
	n.Edit("db", h.Var("text", "goodbye"))
	held(v1beta1.PhasePending, false, "tampered")

	n.Edit("db", h.Policies(observe, create, update))
	applied(t, n, "db")
	suite.Destroy(n, "db")
	h.Equal(t, "the file of an orphaned Workspace", suite.Content(path), "goodbye")

	// The orphaned state is still there, so a new Workspace can observe it without applying.
	applies := n.Record("db").Epoch
	n.Workspace("db", module, h.Var("text", "goodbye"), h.Policies(observe))
	h.Equal(t, "the observed output", h.Output(applied(t, n, "db"), "text"), "goodbye")
	h.Equal(t, "applies", n.Record("db").Epoch, applies)
	suite.Destroy(n, "db")
	h.Equal(t, "the observed file", suite.Content(path), "goodbye")
}

func TestPauseHoldsEditsChecksAndDeletion(t *testing.T) {
	t.Parallel()
	const paused = "crossplane.io/paused"
	probe := newStateServer(t)
	n := h.Shared(t).Tenant(t)
	path, module := managedFile(t)
	n.Workspace("db", module, suite.WithFiles(texts{"probe.tf": probe.dataSource()}))
	applied(t, n, "db")
	// Once this second Workspace has applied an edit, the provider has had enough time to act on the paused Workspace too.
	n.Workspace("witness", h.Inline(suite.Says("idle")))
	held := func(what, file string) {
		t.Helper()
		plans := probe.plans()
		n.Until("db", "paused", func(ws *v1beta1.Workspace) bool {
			return ws.GetCondition(xpv2.TypeSynced).Reason == xpv2.ReasonReconcilePaused
		})
		n.Edit("witness", h.Inline(suite.Says(what)))
		applied(t, n, "witness")
		h.Equal(t, "plans after "+what, probe.plans(), plans)
		h.Equal(t, "the file after "+what, suite.Content(path), file)
	}

	n.Edit("db", h.Annotate(paused, "true"), h.Annotate(pollInterval, "1s"), h.Var("text", "goodbye"))
	held("an edit", "hello")
	h.Equal(t, "Ready, with an edit that is not applied", h.Is(n.Get("db"), xpv2.TypeReady), false)
	n.Edit("db", h.Annotate(paused, "false"), h.Annotate(pollInterval, "1h"))
	n.OutputIs("db", "text", "goodbye")

	n.Edit("db", h.Annotate(paused, "true"))
	n.Delete("db")
	held("a deletion", "goodbye")
	n.Edit("db", h.Annotate(paused, "false"))
	n.Gone("db")
	h.Equal(t, "the file", suite.Content(path), "")
}

func TestRequestIsAcknowledgedAfterItsPlan(t *testing.T) {
	t.Parallel()
	const requested = "crossplane.io/reconcile-requested-at"
	probe := newStateServer(t)
	n := h.Shared(t).Tenant(t)
	n.Workspace("db", h.Inline(suite.Says("hello")+probe.dataSource()))
	applied(t, n, "db")
	plans := probe.plans()

	probe.hold(true)
	n.Edit("db", h.Annotate(requested, "first"))
	probe.awaitPlans(t, plans+1)
	h.Equal(t, "lastHandledReconcileAt during the plan", n.Phase("db", v1beta1.PhasePlanning).Status.LastHandledReconcileAt, "")

	// The running plan began before this request, so it must not count as the answer.
	n.Edit("db", h.Annotate(requested, "second"))
	probe.hold(false)
	n.Until("db", "the second request", func(ws *v1beta1.Workspace) bool { return ws.Status.LastHandledReconcileAt == "second" })
	h.Equal(t, "plans", probe.plans(), plans+2)
}

func TestRoutineCheckThatFindsNothingWritesNothing(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		probe := newStateServer(t)
		n := h.Shared(t).Tenant(t)
		// The API server orders keys, escapes HTML and rewrites numbers in what it stores.
		module := suite.Says("<a&b>") + probe.dataSource() + `output "odd" { value = { z = 1e21, a = [0.1, null], é = "\u2028" } }`
		n.Workspace("db", h.Engine(engine), h.Inline(module), h.WriteSecret("out"), h.Annotate(pollInterval, "1s"))
		last := lastRun(t, n, applied(t, n, "db"))
		h.Eventually(t, "the apply's event", func() bool { return eventCounts(t, n, "db")["ApplySucceeded"] > 0 })
		probe.awaitPlans(t, probe.plans()+1)

		before := writeMarkers(t, n, "db")
		probe.awaitPlans(t, probe.plans()+3)
		h.Equal(t, "versions and counts", writeMarkers(t, n, "db"), before)
		h.Equal(t, "lastRun", n.Get("db").Status.AtProvider.LastRun, last.Name)
	})
}
