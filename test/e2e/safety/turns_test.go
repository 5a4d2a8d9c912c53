package safety

import (
	"fmt"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

// twoCores gives the provider the four slots that it has on two cores, whatever the machine.
var twoCores = []string{"GOMAXPROCS=2"}

var cancel = v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionCancel}

func hasReason(n *h.Tenant, name string, why reason.Reason) *v1beta1.Workspace {
	return n.Until(name, "the reason "+string(why), func(ws *v1beta1.Workspace) bool { return ws.Status.AtProvider.Reason == string(why) })
}

func TestTwentyAppliesWaitAtOnceAndHoldUpNobody(t *testing.T) {
	c := h.New(t, h.Options{Env: twoCores})
	busy, other, cloud := c.Tenant(t), c.Tenant(t), newFakeCloud(t)
	for i := range 20 {
		busy.Workspace(fmt.Sprint("slow", i), cloud.inline(strings.Replace(heldModule, "sleep 0.1", "sleep 2", 1)))
	}
	h.Eventually(t, "twenty applies to be under way", func() bool { return strings.Count(cloud.read("ledger"), "+slow") == 20 })

	other.Workspace("db", h.Inline(`resource "terraform_data" "a" {}`))
	other.Ready("db")

	cloud.write("go", "")
	for i := range 20 {
		busy.Ready(fmt.Sprint("slow", i))
	}
}

func TestChecksThatGetNoAnswerSaySoAndHoldUpNobody(t *testing.T) {
	c := h.New(t, h.Options{Env: twoCores, Args: []string{"--check-timeout=40s"}})
	stuck, other, cloud := c.Tenant(t), c.Tenant(t), newSilentCloud(t)
	module := h.Inline(fmt.Sprintf(`data "terraform_remote_state" "cloud" {
  backend = "http"
  config  = { address = %q }
}`, cloud.URL))
	names := []string{"a", "b", "c", "d"}
	for _, name := range names {
		stuck.Workspace(name, module)
		stuck.Ready(name)
	}
	cloud.silent.Store(true)
	for _, name := range names {
		stuck.Edit(name, pollOften)
	}
	h.Eventually(t, "four checks to hang", func() bool { return cloud.waiting.Load() == 4 })

	other.Workspace("db", h.Inline(`resource "terraform_data" "a" {}`))
	other.Ready("db")
	for _, name := range names {
		h.Eventually(t, "an event about the overdue check", func() bool { return strings.Contains(stuck.Events(name), "has not ended") })
	}

	h.Eventually(t, "a check to reach its timeout", func() bool { return strings.Contains(stuck.Events("a"), "--check-timeout") })
	cloud.answer()
	hasReason(stuck, "a", reason.UpToDate)
}

func TestCancelStopsAnApplyAndKeepsItsState(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
		n.Workspace("db", cloud.inline(heldModule), h.Engine(engine), pollOften)
		cloud.awaitHeld()

		succeeded(t, n.Act("db", cancel))
		held := hasReason(n, "db", reason.Cancelled).Status.AtProvider
		h.Equal(t, "resources in the state", held.ResourceCount, 2)
		h.Contains(t, finishedRun(t, n, "db", 2).Status.Message, "cancelled it", "The state is saved")

		// A second Cancel takes a round through the controller, in which a run could have started.
		succeeded(t, n.Act("db", cancel))
		h.Equal(t, "runs", len(n.Runs("db")), 2)

		cloud.write("go", "")
		n.Replan("db")
		n.Ready("db")
		cloud.checkLedger("+slow", "+slow")
		suite.Lacks(t, "the message", n.Get("db").Status.AtProvider.Message, "Cancelled")
	})
}
