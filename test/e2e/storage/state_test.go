package storage

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

func TestALargeStateIsWrittenSeldomAndIsMendedFromTheWorkFolder(t *testing.T) {
	t.Parallel()
	const size = 1500
	c := h.New(t, h.Options{})
	n := c.Tenant(t)
	n.Workspace("large", h.Inline(ballast(size)), h.Engine(v1beta1.EngineTerraform))
	id := h.Output(n.Ready("large"), "id")

	// Terraform saves its state after each of these.
	const more = `resource "terraform_data" "small" { count = 40 }`
	atMost(t, "written for small resources", writtenBy(t, c, func() {
		n.Edit("large", h.Inline(ballast(size)+more+"\n"+suite.Says("more")))
		n.OutputIs("large", "says", "more")
	}), 10*size<<10)

	r := n.Record("large")
	chunk := fmt.Sprintf("%schunk-%s-1", store.NamePrefix, r.Content(r.State.Current).ID)
	h.Must(t, c.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: controlplane.Namespace, Name: chunk}}))
	n.Edit("large", h.Annotate("crossplane.io/poll-interval", "2s"))
	h.Eventually(t, "a check to write the state back", func() bool {
		r := n.Record("large")
		return blob.Check(t.Context(), c.Store, r.Content(r.State.Current)) == nil
	})
	c.Restart(t)
	h.Equal(t, "the id after a restart", h.Output(n.Replan("large"), "id"), id)
	h.Equal(t, "the resources", n.Ready("large").Status.AtProvider.ResourceCount, 42)
}

func TestAtTheQuotaPlansAreBlockedAndDestroysGoOn(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{Args: []string{"--store-quota=2Mi"}})
	greedy, other := c.Tenant(t), c.Tenant(t)

	// The plan is small, and the state that its apply makes is over the whole share.
	greedy.Workspace("large", h.Inline(`resource "random_bytes" "noise" { length = 700000 }`))
	greedy.Ready("large")
	greedy.Workspace("next", h.Inline(suite.Says("next")))
	ws := greedy.Phase("next", v1beta1.PhaseBlocked, "large (1.", greedy.Namespace+" (1.", "--store-url", "--store-quota")
	h.Equal(t, "the reason", ws.Status.AtProvider.Reason, "StoreFull")

	other.Workspace("small", h.Inline(suite.Says("small")))
	other.Ready("small")
	h.Equal(t, "the phase after a plan with no changes", greedy.Replan("large").Status.AtProvider.Phase, v1beta1.PhaseReady)

	suite.Destroy(greedy, "large")
	greedy.OutputIs("next", "says", "next")
}
