package interruption

import (
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
)

const emptyModule = `output "answer" { value = 42 }`

// startSecond starts a second provider with its own work folder, as if it were in another pod.
func startSecond(t *testing.T, c *h.Cluster) *endpoints {
	t.Helper()
	e := newEndpoints(t)
	c.StartProvider(t, controlplane.ProviderOptions{WorkDir: c.WorkDir + "2", Args: e.args()})
	return e
}

func TestANewProviderWaitsForTheAppliesOfADrainingOne(t *testing.T) {
	t.Parallel()
	oldEndpoints := newEndpoints(t)
	c := h.New(t, h.Options{Args: append(oldEndpoints.args(), "--shutdown-grace=1h", "--max-concurrent-runs=4")})
	n, old := c.Tenant(t), c.Provider
	all := newHeldWorkspaces(t, n, "db")
	all.each((*heldWorkspace).awaitMidApply)

	// A rolling update continues only if the new pod becomes ready before it is the leader.
	newEndpoints := startSecond(t, c)
	newEndpoints.awaitProbe("/readyz", http.StatusOK)
	n.Workspace("before", h.Inline(emptyModule))
	n.Ready("before")
	h.Equal(t, "Workspaces that the second provider has looked at", len(newEndpoints.scrape().containing("iac_workspace_phase")), 0)

	h.Must(t, old.Signal(syscall.SIGTERM))
	oldEndpoints.awaitProbe("/readyz", http.StatusServiceUnavailable)
	oldEndpoints.awaitProbe("/healthz", http.StatusOK)
	for _, s := range all {
		n.Edit(s.name, h.Inline(heldModule+emptyModule))
		n.Phase(s.name, v1beta1.PhaseApplying, "Waiting for the run on")
	}
	n.Workspace("after", h.Inline(emptyModule))
	n.Ready("after")
	h.Eventually(t, "the old provider to drop its Workspaces' metrics", func() bool { return len(oldEndpoints.scrape().containing("iac_workspace_phase")) == 0 })
	for _, s := range all {
		h.Equal(t, "Runs: one plan and its apply", len(n.Runs(s.name)), 2)
		s.release()
	}

	awaitExit(t, old)
	for _, s := range all {
		n.OutputIs(s.name, "answer", "42")
		s.awaitReady(1, 1)
		for _, r := range n.Runs(s.name) {
			if r.Status.Result == v1beta1.RunInterrupted {
				t.Errorf("Run %s was interrupted: %s", r.Name, r.Status.Message)
			}
		}
	}
}

func TestASupersededRunIsFencedAndItsStateIsKept(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{})
	n, frozen := c.Tenant(t), c.Provider
	all := newHeldWorkspaces(t, n, "db")
	tofu, terraform := all[0], all[1]
	all.each((*heldWorkspace).awaitMidApply)

	// Only the provider is frozen. Its engines finish, and nobody records it.
	h.Must(t, frozen.Signal(syscall.SIGSTOP))
	all.each((*heldWorkspace).release)
	all.each((*heldWorkspace).awaitProcessesEnd)
	startSecond(t, c)
	tofu.heldForTheLostCreate()
	terraform.awaitReady(1, 2)
	before := map[*heldWorkspace]record.State{tofu: n.Record(tofu.name).State, terraform: n.Record(terraform.name).State}

	// After SIGCONT, the old provider briefly believes that it is still the leader. The Workspaces are paused because it could otherwise
	// take a new lease, quite correctly, and recover the state from its own work folder.
	pause := func(value string) {
		all.each(func(s *heldWorkspace) { n.Edit(s.name, h.Annotate("crossplane.io/paused", value)) })
	}
	pause("true")
	h.Must(t, frozen.Signal(syscall.SIGCONT))
	awaitLog(t, c, "Not leading")
	pause("false")
	late := map[*heldWorkspace]int{}
	for _, s := range all {
		h.Eventually(t, "the late state of "+s.name, func() bool {
			return slices.ContainsFunc(n.Record(s.name).Versions, func(v record.Version) bool { return v.Recovery && v.Summary.Resources == 2 })
		})
		now := n.Record(s.name).State
		h.Equal(t, "the current version", now.Current, before[s].Current)
		h.Equal(t, "the state", now.Summary, before[s].Summary)
		s.awaitApplyResult(v1beta1.RunInterrupted, slow)
		for _, v := range n.Replan(s.name).Status.AtProvider.StateVersions {
			if v.Recovery && !v.Current {
				late[s] = v.Version
			}
		}
	}
	h.Equal(t, "recovery versions in status", len(late), 2)
	h.Equal(t, "the thawed provider is running", alive(frozen), true)
	terraform.awaitReady(1, 2)

	// The state that the old provider saved late has the missing resource, so restoring it creates nothing twice.
	result := n.Act(tofu.name, v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionRestoreState, Version: late[tofu]})
	h.Equal(t, result.Message, result.Result, v1beta1.ActionSucceeded)
	tofu.awaitReady(1, 1)
}
