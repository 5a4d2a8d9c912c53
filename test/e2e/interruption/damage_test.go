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

// ballast makes a state too large to stay in its head, however it is compressed.
const ballast = `
resource "terraform_data" "ballast" {
  input = [for i in range(200) : sha512(tostring(i))]
}
`

func headOf(s *site) string { return store.NamePrefix + "head-" + s.Key(s.name).ID() }

func chunkOf(s *site) string {
	r := s.Record(s.name)
	return fmt.Sprintf("%schunk-%s-0", store.NamePrefix, r.Content(r.State.Current).ID)
}

func TestADamagedStoreIsAnErrorAndNeverAnEmptyState(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{})
	n := c.Tenant(t)
	cases := []struct {
		name   string
		secret func(*site) string
		// content replaces the Secret's. With none, the Secret is deleted.
		content string
		deleted bool
		says    string

		site     *site
		original corev1.Secret
	}{
		{name: "torn-head", secret: headOf, content: `{"format":1,"ke`, says: "is damaged"},
		{name: "newer-head", secret: headOf, content: `{"format":999}`, says: "run the newer release", deleted: true},
		{name: "missing-head", secret: headOf, says: "the store has no record"},
		{name: "missing-chunk", secret: chunkOf, says: "is missing"},
		{name: "altered-chunk", secret: chunkOf, content: "not gzip", says: "damaged", deleted: true},
	}
	for i := range cases {
		cases[i].site = newSite(t, n, cases[i].name, v1beta1.EngineOpenTofu, h.Inline(siteModule+ballast))
		cases[i].site.release()
	}
	for _, tc := range cases {
		n.Ready(tc.site.name)
	}

	c.Provider.Stop()
	for i := range cases {
		tc := &cases[i]
		h.Must(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: controlplane.Namespace, Name: tc.secret(tc.site)}, &tc.original))
		replaceSecret(t, c, &tc.original, []byte(tc.content))
		if n.Edit(tc.site.name, h.Annotate("crossplane.io/reconcile-requested-at", rand.Text())); tc.deleted {
			n.Delete(tc.site.name)
		}
	}
	c.Restart(t)
	for _, tc := range cases {
		ws := n.Until(tc.site.name, "an error", func(ws *v1beta1.Workspace) bool {
			return ws.Status.AtProvider.Phase == v1beta1.PhaseBlocked || ws.Status.AtProvider.Phase == v1beta1.PhaseFailed
		})
		h.Contains(t, ws.Status.AtProvider.Message, tc.says)
		h.Equal(t, tc.name+": resourceCount", ws.Status.AtProvider.ResourceCount, 3)
	}

	// Putting the Secret back is all that it takes.
	for _, tc := range cases {
		replaceSecret(t, c, &tc.original, tc.original.Data["data"])
		ws := &v1beta1.Workspace{ObjectMeta: n.Meta(tc.site.name)}
		patch := client.MergeFrom(ws.DeepCopy())
		h.Annotate("crossplane.io/reconcile-requested-at", rand.Text())(ws)
		h.Must(t, client.IgnoreNotFound(c.Client.Patch(t.Context(), ws, patch)))
	}
	for _, tc := range cases {
		if tc.deleted {
			n.Gone(tc.site.name)
			tc.site.event("DestroySucceeded", "3 to destroy")
		} else {
			n.Ready(tc.site.name)
		}
		tc.site.made(1, 1)
	}
}

// replaceSecret gives one of the store's other content, or with none deletes it. A chunk
// is immutable, and has to be made again.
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
