package interruption

import (
	"slices"
	"syscall"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
)

func TestSIGTERMLetsAppliesFinishAndStartsNothing(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{Args: []string{"--shutdown-grace=1h", "--max-concurrent-runs=2"}})
	n := c.Tenant(t)
	all := newHeldWorkspaces(t, n, "db")
	all.each((*heldWorkspace).awaitMidApply)
	queued := newHeldWorkspace(t, n, "queued", v1beta1.EngineOpenTofu)
	n.Phase(queued.name, v1beta1.PhasePending, "queued")

	h.Must(t, c.Provider.Signal(syscall.SIGTERM))
	awaitLog(t, c, "Shutting down")
	// A second SIGTERM changes nothing.
	h.Must(t, c.Provider.Signal(syscall.SIGTERM))
	all.each((*heldWorkspace).release)
	awaitExit(t, c.Provider)
	h.Equal(t, "Runs of the queued Workspace", len(n.Runs(queued.name)), 0)
	for _, s := range all {
		s.awaitApplyResult(v1beta1.RunSucceeded)
		s.awaitProcessesEnd()
	}

	c.Restart(t)
	for _, s := range all {
		n.Replan(s.name)
		s.awaitReady(1, 1)
	}
}

func TestSIGTERMInterruptsAfterTheGraceAndSavesTheState(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{Args: []string{"--shutdown-grace=1s"}})
	n := c.Tenant(t)
	all := newHeldWorkspaces(t, n, "db")
	all.each((*heldWorkspace).awaitMidApply)

	h.Must(t, c.Provider.Signal(syscall.SIGTERM))
	awaitExit(t, c.Provider)
	for _, s := range all {
		s.awaitApplyResult(v1beta1.RunInterrupted, "shutting down", "The state is saved", "In flight: "+slow+".")
		s.awaitEvent("ApplyInterrupted", slow)
		s.awaitProcessesEnd()
		h.Equal(t, "the lease", n.Record(s.name).Lease, nil)
		s.release()
	}

	c.Restart(t)
	for _, s := range all {
		s.awaitReady(1, 2) // The slow resource is tainted in the state, so it is replaced.
		s.checkIDsHidden()
	}
}

// Some applies are still running at the kill. The others have ended, but an API server outage kept their states from reaching the
// store, so only the work folder has those states.
func TestSIGKILLIsReportedAndRecoveredFrom(t *testing.T) {
	t.Parallel()
	for name, kept := range map[string]bool{"work folder kept": true, "work folder emptied": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t, h.Options{Args: []string{"--max-concurrent-runs=4"}})
			n := c.Tenant(t)
			busy, ended := newHeldWorkspaces(t, n, "busy"), newHeldWorkspaces(t, n, "ended")
			all := slices.Concat(busy, ended)
			all.each((*heldWorkspace).awaitMidApply)

			c.StopAPIServer()
			ended.each((*heldWorkspace).release)
			ended.each((*heldWorkspace).awaitProcessesEnd)
			c.Provider.Kill()
			busy.each((*heldWorkspace).awaitProcessesEnd)
			busy.each((*heldWorkspace).release)
			if !kept {
				h.Must(t, controlplane.RemoveAll(c.WorkDir))
			}
			h.Must(t, c.StartAPIServer(t.Context()))
			c.StartProvider(t, controlplane.ProviderOptions{})

			for _, s := range all {
				s.awaitApplyResult(v1beta1.RunInterrupted, "without warning", "possibly made without reaching the state: "+slow+".")
				s.awaitEvent("ApplyInterrupted", slow)
				switch {
				case kept && slices.Contains(ended, s):
					s.awaitReady(1, 1)
				case s.engine == v1beta1.EngineTerraform:
					s.awaitReady(1, 2)
				default:
					n.Approve(s.heldForTheLostCreate())
					s.awaitReady(2, 2)
				}
				s.checkIDsHidden()
			}
		})
	}
}

// heldForTheLostCreate waits for a plan that needs approval even under the Auto policy, and returns its id. The plan is held because
// the quick resource was created but OpenTofu had not saved it in the state.
func (s *heldWorkspace) heldForTheLostCreate() string {
	s.t.Helper()
	id := s.Phase(s.name, v1beta1.PhaseAwaitingApproval, "not in the state: "+quick+".", slow).Status.AtProvider.Plan.ID
	ws := s.Replan(s.name)
	h.Equal(s.t, "the plan after another look", ws.Status.AtProvider.Plan.ID, id)
	h.Equal(s.t, "Ready", h.Is(ws, xpv2.TypeReady), false)
	s.checkCreates(1, 1)
	s.checkIDsHidden()
	return id
}
