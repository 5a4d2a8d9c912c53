package interruption

import (
	"testing"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

// reconcileTimeout is crossplane-runtime's limit on one reconcile.
const reconcileTimeout = time.Minute

func TestAnApplyOutlastsTheReconcileTimeoutButNotItsOwn(t *testing.T) {
	t.Parallel()
	n := h.New(t, h.Options{Args: []string{"--max-concurrent-runs=4"}}).Tenant(t)
	long := newHeldWorkspace(t, n, "long", v1beta1.EngineOpenTofu)
	limited := newHeldWorkspaces(t, n, "limited", h.With(func(p *v1beta1.WorkspaceParameters) { p.Timeout = "30s" }))
	long.awaitMidApply()
	outlasted := time.After(reconcileTimeout + 5*time.Second)
	n.Phase(long.name, v1beta1.PhaseApplying, "1 of 2")

	for _, s := range limited {
		s.awaitApplyResult(v1beta1.RunInterrupted, "timeout of 30s", "The state is saved", "In flight: "+slow+".")
		s.release()
	}
	for _, s := range limited {
		s.awaitEvent("ApplyInterrupted", "timeout")
		at := n.Ready(s.name).Status.AtProvider
		h.Equal(t, "resourceCount", at.ResourceCount, 2)
		h.Equal(t, "creates of the quick resource", len(s.fileWords(quick)), 1)
		s.awaitProcessesEnd()
	}

	<-outlasted
	long.awaitEvent("ApplyProgress", "1 of 2")
	long.release()
	long.awaitReady(1, 1)
	long.awaitApplyResult(v1beta1.RunSucceeded)
	h.Equal(t, "Runs: one plan and one apply", len(n.Runs(long.name)), 2)
}
