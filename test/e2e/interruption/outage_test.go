package interruption

import (
	"net/http"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

// The outage costs the provider its lead, and outlasts the runs' leases.
func TestStatesAreCommittedWhenTheAPIServerReturns(t *testing.T) {
	t.Parallel()
	e := newEndpoints(t)
	c := h.New(t, h.Options{Args: append(e.args(), "--max-concurrent-runs=4")})
	n := c.Tenant(t)
	ending, busy := newSites(t, n, "ending"), newSites(t, n, "busy")
	ending.each((*site).midApply)
	busy.each((*site).midApply)

	c.StopAPIServer()
	ending.each((*site).release)
	ending.each((*site).processesEnd)
	logs(t, c, "Not leading")
	e.answers("/readyz", http.StatusServiceUnavailable)
	e.answers("/healthz", http.StatusOK) // A restart now would lose the states.
	e.atLeast("iac_store_retries_total", 1)
	// A successor could soon take these for dead, so they stop by themselves.
	busy.each((*site).processesEnd)
	busy.each((*site).release)

	h.Must(t, c.StartAPIServer(t.Context()))
	e.answers("/readyz", http.StatusOK)
	for _, s := range ending {
		s.applyEnds(v1beta1.RunSucceeded)
		s.settles(1, 1)
		h.Equal(t, "Runs: one plan and one apply", len(n.Runs(s.name)), 2)
	}
	for _, s := range busy {
		s.applyEnds(v1beta1.RunInterrupted, "lease could not be renewed", "The state is saved", "In flight: "+slow+".")
		s.settles(1, 2)
	}
	e.is(`iac_workspace_phase{name="ending-opentofu",namespace="`+n.Namespace+`",phase="Ready"}`, 1)
}
