package interruption

import (
	"net/http"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

// The outage lasts until the provider has lost the leader election and the runs' leases have expired.
func TestStatesAreCommittedWhenTheAPIServerReturns(t *testing.T) {
	t.Parallel()
	e := newEndpoints(t)
	c := h.New(t, h.Options{Args: append(e.args(), "--max-concurrent-runs=4")})
	n := c.Tenant(t)
	ending, busy := newHeldWorkspaces(t, n, "ending"), newHeldWorkspaces(t, n, "busy")
	ending.each((*heldWorkspace).awaitMidApply)
	busy.each((*heldWorkspace).awaitMidApply)

	c.StopAPIServer()
	ending.each((*heldWorkspace).release)
	ending.each((*heldWorkspace).awaitProcessesEnd)
	awaitLog(t, c, "Not leading")
	e.awaitProbe("/readyz", http.StatusServiceUnavailable)
	e.awaitProbe("/healthz", http.StatusOK) // A restart now would lose the states.
	e.atLeast("iac_store_retries_total", 1)
	// A new leader could soon treat these runs as dead, so they have to stop by themselves.
	busy.each((*heldWorkspace).awaitProcessesEnd)
	busy.each((*heldWorkspace).release)

	h.Must(t, c.StartAPIServer(t.Context()))
	e.awaitProbe("/readyz", http.StatusOK)
	for _, s := range ending {
		s.awaitApplyResult(v1beta1.RunSucceeded)
		s.awaitReady(1, 1)
		h.Equal(t, "Runs: one plan and one apply", len(n.Runs(s.name)), 2)
	}
	for _, s := range busy {
		s.awaitApplyResult(v1beta1.RunInterrupted, "lease could not be renewed", "The state is saved", "In flight: "+slow+".")
		s.awaitReady(1, 2)
	}
	e.is(`iac_workspace_phase{name="ending-opentofu",namespace="`+n.Namespace+`",phase="Ready"}`, 1)
}
