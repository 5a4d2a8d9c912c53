package interruption

import (
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/provider6"
)

// triggeredModule replaces a server and runs a migration for each revision. From the second
// revision on, a last step keeps the apply running.
const triggeredModule = cloudHeader + `
variable "revision" { default = 1 }
resource "terraform_data" "revision" { input = { number = var.revision } }
resource "terraform_data" "migration" {
  triggers_replace = var.revision
  provisioner "local-exec" { command = "echo ${var.revision} >> '${var.cloud}/provisioned'" }
}
resource "six_object" "server" {
  cloud = var.cloud
  name  = "server-${terraform_data.migration.id}"
  lifecycle { replace_triggered_by = [terraform_data.revision] }
}
resource "six_object" "last" {
  count      = var.revision > 1 ? 1 : 0
  depends_on = [six_object.server]
  cloud      = var.cloud
  provisioner "local-exec" { command = local.wait }
}
`

const secretNameModule = cloudHeader + `
variable "pin" {}
resource "six_object" "slow" {
  cloud = var.cloud
  name  = upper(var.pin)
  hold  = "${var.cloud}/hold"
}
`

func TestAHardKillRepeatsNothingThatTerraformDataTriggersAndShowsNoSecret(t *testing.T) {
	t.Parallel()
	args := []string{withTestProvider(t)}
	c := h.New(t, h.Options{Args: args})
	n := c.Tenant(t)
	var triggered []*cloudWorkspace
	for _, engine := range engines {
		w := newCloudWorkspace(t, n, "triggered", engine, triggeredModule)
		w.Ready(w.name)
		triggered = append(triggered, w)
	}
	n.SetSecret("pin", map[string]string{"pin": "hush"})
	secret := newCloudWorkspace(t, n, "secret", v1beta1.EngineOpenTofu, secretNameModule, h.With(func(p *v1beta1.WorkspaceParameters) {
		p.Vars = append(p.Vars, v1beta1.Var{Key: "pin", SecretKeyRef: &v1beta1.KeyReference{Name: "pin", Key: "pin"}})
	}))
	h.Eventually(t, "a create to be in flight", func() bool { return len(provider6.Objects(secret.cloud)) == 1 })
	for _, w := range triggered {
		w.Edit(w.name, h.Var("revision", "2"))
	}
	for _, w := range triggered {
		w.awaitProvisioner()
	}

	c.Provider.Kill()
	h.Must(t, controlplane.RemoveAll(c.WorkDir))
	c.StartProvider(t, controlplane.ProviderOptions{Args: args})
	for _, w := range triggered {
		w.release()
		w.Ready(w.name)
		h.Equal(t, w.name+": provisioners", w.file("provisioned"), "1\n2\n")
		// Each revision has made one server, and the last object was tainted and so made twice.
		h.Equal(t, w.name+": creates", strings.Count(w.file(provider6.Ledger), "create "), 4)
	}
	held := secret.Phase(secret.name, v1beta1.PhaseAwaitingApproval, "six_object.slow")
	suite.Lacks(t, "the message", held.Status.AtProvider.Message, "HUSH")
}
