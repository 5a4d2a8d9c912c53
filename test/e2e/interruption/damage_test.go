package interruption

import (
	"crypto/rand"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
)

// largeResource makes the state too large for the record's head Secret, even when compressed, so the store needs a chunk.
const largeResource = `
resource "terraform_data" "ballast" {
  input = [for i in range(200) : sha512(tostring(i))]
}
`

func headOf(s *heldWorkspace) string { return store.NamePrefix + "head-" + s.Key(s.name).ID() }

func chunkOf(s *heldWorkspace) string {
	r := s.Record(s.name)
	return fmt.Sprintf("%schunk-%s-0", store.NamePrefix, r.Content(r.State.Current).ID)
}

func TestADamagedStoreIsAnErrorAndNeverAnEmptyState(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{})
	n := c.Tenant(t)
	cases := []struct {
		name   string
		secret func(*heldWorkspace) string
		// content replaces the Secret's data. If it is empty, the Secret is deleted.
		content string
		deleted bool
		says    string

		held     *heldWorkspace
		original corev1.Secret
	}{
		{name: "torn-head", secret: headOf, content: `{"format":1,"ke`, says: "is damaged"},
		{name: "newer-head", secret: headOf, content: `{"format":999}`, says: "run the newer release", deleted: true},
		{name: "missing-head", secret: headOf, says: "the store has no record"},
		{name: "missing-chunk", secret: chunkOf, says: "is missing"},
		{name: "altered-chunk", secret: chunkOf, content: "not gzip", says: "damaged", deleted: true},
	}
	for i := range cases {
		cases[i].held = newHeldWorkspace(t, n, cases[i].name, v1beta1.EngineOpenTofu, h.Inline(heldModule+largeResource))
		cases[i].held.release()
	}
	for _, tc := range cases {
		n.Ready(tc.held.name)
	}

	c.Provider.Stop()
	for i := range cases {
		tc := &cases[i]
		h.Must(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: controlplane.Namespace, Name: tc.secret(tc.held)}, &tc.original))
		replaceSecret(t, c, &tc.original, []byte(tc.content))
		n.Edit(tc.held.name, h.Annotate("crossplane.io/reconcile-requested-at", rand.Text()))
		if tc.deleted {
			n.Delete(tc.held.name)
		}
	}
	c.Restart(t)
	for _, tc := range cases {
		ws := n.Until(tc.held.name, "an error", func(ws *v1beta1.Workspace) bool {
			return ws.Status.AtProvider.Phase == v1beta1.PhaseBlocked || ws.Status.AtProvider.Phase == v1beta1.PhaseFailed
		})
		h.Contains(t, ws.Status.AtProvider.Message, tc.says)
		h.Equal(t, tc.name+": resourceCount", ws.Status.AtProvider.ResourceCount, 3)
	}

	// Restoring the Secret is enough to recover.
	for _, tc := range cases {
		replaceSecret(t, c, &tc.original, tc.original.Data["data"])
		ws := &v1beta1.Workspace{ObjectMeta: n.Meta(tc.held.name)}
		patch := client.MergeFrom(ws.DeepCopy())
		h.Annotate("crossplane.io/reconcile-requested-at", rand.Text())(ws)
		h.Must(t, client.IgnoreNotFound(c.Client.Patch(t.Context(), ws, patch)))
	}
	for _, tc := range cases {
		if tc.deleted {
			n.Gone(tc.held.name)
			tc.held.awaitEvent("DestroySucceeded", "3 to destroy")
		} else {
			n.Ready(tc.held.name)
		}
		tc.held.checkCreates(1, 1)
	}
}

// replaceSecret replaces the data in one of the store's Secrets, or deletes the Secret if content is empty. Chunks are immutable, so
// a chunk is deleted and created again.
func replaceSecret(t *testing.T, c *h.Cluster, like *corev1.Secret, content []byte) {
	t.Helper()
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: like.Namespace, Name: like.Name, Labels: like.Labels, Annotations: like.Annotations},
		Type:       like.Type,
		Data:       map[string][]byte{"data": content},
	}
	if len(content) > 0 && c.Client.Update(t.Context(), secret.DeepCopy()) == nil {
		return
	}
	h.Must(t, client.IgnoreNotFound(c.Client.Delete(t.Context(), secret)))
	if len(content) > 0 {
		h.Must(t, c.Client.Create(t.Context(), secret))
	}
}
