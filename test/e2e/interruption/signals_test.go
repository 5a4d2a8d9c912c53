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
	all := newSites(t, n, "db")
	all.each((*site).midApply)
	queued := newSite(t, n, "queued", v1beta1.EngineOpenTofu)
	n.Phase(queued.name, v1beta1.PhasePending, "queued")

	h.Must(t, c.Provider.Signal(syscall.SIGTERM))
	logs(t, c, "Shutting down")
	// Being impatient changes nothing.
	h.Must(t, c.Provider.Signal(syscall.SIGTERM))
	all.each((*site).release)
	exits(t, c.Provider)
	h.Equal(t, "Runs of the queued Workspace", len(n.Runs(queued.name)), 0)
	for _, s := range all {
		s.applyEnds(v1beta1.RunSucceeded)
		s.processesEnd()
	}

	c.Restart(t)
	for _, s := range all {
		n.Replan(s.name)
		s.settles(1, 1)
	}
}

func TestSIGTERMInterruptsAfterTheGraceAndSavesTheState(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{Args: []string{"--shutdown-grace=1s"}})
	n := c.Tenant(t)
	all := newSites(t, n, "db")
	all.each((*site).midApply)

	h.Must(t, c.Provider.Signal(syscall.SIGTERM))
	exits(t, c.Provider)
	for _, s := range all {
		s.applyEnds(v1beta1.RunInterrupted, "shutting down", "The state is saved", "In flight: "+slow+".")
		s.event("ApplyInterrupted", slow)
		s.processesEnd()
		h.Equal(t, "the lease", n.Record(s.name).Lease, nil)
		s.release()
	}

	c.Restart(t)
	for _, s := range all {
		s.settles(1, 2) // The slow one is in the state as tainted, and is replaced.
		s.showsNoID()
	}
}

// Some of the applies are busy at the kill. The others have ended, but an outage has
// kept their states from the store, so only the work folder has them.
func TestSIGKILLIsReportedAndRecoveredFrom(t *testing.T) {
	t.Parallel()
	for name, kept := range map[string]bool{"work folder kept": true, "work folder emptied": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := h.New(t, h.Options{Args: []string{"--max-concurrent-runs=4"}})
			n := c.Tenant(t)
			busy, ended := newSites(t, n, "busy"), newSites(t, n, "ended")
			all := slices.Concat(busy, ended)
			all.each((*site).midApply)

			c.StopAPIServer()
			ended.each((*site).release)
			ended.each((*site).processesEnd)
			c.Provider.Kill()
			busy.each((*site).processesEnd)
			busy.each((*site).release)
			if !kept {
				h.Must(t, controlplane.RemoveAll(c.WorkDir))
			}
			h.Must(t, c.StartAPIServer(t.Context()))
			c.StartProvider(t, controlplane.ProviderOptions{})

			for _, s := range all {
				s.applyEnds(v1beta1.RunInterrupted, "without warning", "possibly made without reaching the state: "+slow+".")
				s.event("ApplyInterrupted", slow)
				switch {
				case kept && slices.Contains(ended, s):
					s.settles(1, 1)
				case s.engine == v1beta1.EngineTerraform:
					s.settles(1, 2)
				default:
					n.Approve(s.heldForTheLostCreate())
					s.settles(2, 2)
				}
				s.showsNoID()
			}
		})
	}
}

// heldForTheLostCreate returns the id of the plan that waits, under the policy Auto,
// because the quick resource was made and OpenTofu had not saved it.
func (s *site) heldForTheLostCreate() string {
	s.t.Helper()
	id := s.Phase(s.name, v1beta1.PhaseAwaitingApproval, "not in the state: "+quick+".", slow).Status.AtProvider.Plan.ID
	ws := s.Replan(s.name)
	h.Equal(s.t, "the plan after another look", ws.Status.AtProvider.Plan.ID, id)
	h.Equal(s.t, "Ready", h.Is(ws, xpv2.TypeReady), false)
	s.made(1, 1)
	s.showsNoID()
	return id
}
