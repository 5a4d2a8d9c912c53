package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

const outputsModule = `
output "text" { value = "42" }
output "number" { value = 42 }
output "object" { value = { on = true, zones = ["a", "é"] } }
output "password" {
  value     = "hunter2-hunter2"
  sensitive = true
}
output "large" { value = format("%65537s", "") }
`

func TestOutputsInStatusAndSecret(t *testing.T) {
	t.Parallel()
	n, g := h.Shared(t).Tenant(t), newGate(t)
	slow := "resource \"terraform_data\" \"slow\" {\n" + g.provisioner() + "\n}\n"
	n.Workspace("db", h.Inline(slow+outputsModule), h.WriteSecret("out"))
	g.await()
	n.Phase("db", v1beta1.PhaseApplying)
	h.Equal(t, "the Secret during the first apply", n.Secret("out"), nil)

	g.open()
	at, typed := applied(t, n, "db").Status.AtProvider, texts{}
	for name, value := range at.Outputs {
		typed[name] = string(value.Raw)
	}
	h.Equal(t, "the status", typed, texts{"text": `"42"`, "number": `42`, "object": `{"on":true,"zones":["a","é"]}`})
	h.Contains(t, at.Message, "64 KiB", "large")
	all := texts{"text": "42", "number": "42", "object": `{"on":true,"zones":["a","é"]}`, "password": "hunter2-hunter2", "large": strings.Repeat(" ", 65537)}
	h.Equal(t, "the Secret", n.Secret("out"), all)

	h.Must(t, n.Cluster.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: n.Meta("out")}))
	h.Eventually(t, "the Secret to come back", func() bool { return maps.Equal(n.Secret("out"), all) })

	// An output that becomes sensitive has to leave the status too.
	n.Edit("db", h.Inline(slow+"output \"text\" {\n  value = \"42\"\n  sensitive = true\n}"))
	ws := applied(t, n, "db")
	h.Equal(t, "the status", outputsOf(ws), texts{})
	h.Equal(t, "the message", ws.Status.AtProvider.Message, "")
	h.Equal(t, "the Secret's keys", slices.Collect(maps.Keys(n.Secret("out"))), []string{"text"})

	n.Edit("db", h.Inline(slow))
	applied(t, n, "db")
	h.Equal(t, "the Secret of a module with no outputs", n.Secret("out"), texts{})

	suite.Destroy(n, "db")
	h.Eventually(t, "the Secret to go with its Workspace", func() bool { return n.Secret("out") == nil })
}

func TestAnothersSecretIsNotOverwritten(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	n.SetSecret("out", texts{"mine": "precious"})
	n.Workspace("db", h.Inline(suite.Says("first")), h.WriteSecret("out"))
	n.Phase("db", v1beta1.PhaseBlocked, "Secret out", "writeConnectionSecretToRef")
	n.Until("db", "not Synced", func(ws *v1beta1.Workspace) bool { return !h.Is(ws, xpv2.TypeSynced) })
	h.Equal(t, "a person's Secret", n.Secret("out"), texts{"mine": "precious"})

	h.Must(t, n.Cluster.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: n.Meta("out")}))
	applied(t, n, "db")
	n.Workspace("rival", h.Inline(suite.Says("second")), h.WriteSecret("out"))
	n.Phase("rival", v1beta1.PhaseBlocked, "Secret out")
	suite.Destroy(n, "rival")
	h.Equal(t, "a Workspace's Secret", n.Secret("out"), texts{"says": "first"})
}
