package safety

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

func dependsOn(names ...string) h.Edit {
	return h.With(func(p *v1beta1.WorkspaceParameters) {
		p.DependsOn = nil
		for _, name := range names {
			p.DependsOn = append(p.DependsOn, v1beta1.WorkspaceReference{Name: name})
		}
	})
}

// outputVar sets a variable from another Workspace's output of the same name.
func outputVar(key, workspace string) h.Edit { //nolint:unparam // Every helper names its Workspace.
	return h.With(func(p *v1beta1.WorkspaceParameters) {
		p.Vars = append(p.Vars, v1beta1.Var{Key: key, OutputRef: &v1beta1.KeyReference{Name: workspace, Key: key}})
	})
}

func TestDependenciesAreCreatedInOrderAndDestroyedInReverse(t *testing.T) {
	t.Parallel()
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("app", cloud.inline(ledgerModule), h.Var("v", "app"), dependsOn("db"))
	n.Phase("app", v1beta1.PhasePending, "db", "does not exist")
	n.Workspace("db", cloud.inline(ledgerModule), outputVar("v", "net"))
	n.Workspace("net", cloud.inline(ledgerModule+`output "v" { value = "db" }`), h.Var("v", "net"), manual)
	id := pending(n, "net")
	n.Phase("db", v1beta1.PhasePending, "Waiting for Workspace net to be Ready")
	cloud.checkLedger()
	n.Approve(id)
	n.Ready("app")
	cloud.checkLedger("+net", "+db", "+app")

	n.Edit("net", approval(v1beta1.ApprovalAuto))
	n.Delete("net")
	n.Delete("db")
	n.Phase("net", v1beta1.PhasePending, "Waiting for Workspace db to be deleted")
	n.Phase("db", v1beta1.PhasePending, "Waiting for Workspace app to be deleted")
	n.Delete("app")
	n.Gone("net")
	cloud.checkLedger("+net", "+db", "+app", "-app", "-db", "-net")
}

func TestOutputsKeepTheirTypesAndSecrecyAndAreFollowed(t *testing.T) {
	t.Parallel()
	const (
		password = "correct-horse-battery"
		producer = `
variable "port" { default = 80 }
output "zones" { value = ["a", "b"] }
output "service" { value = { port = tonumber(var.port), text = "$${not} %%{a template}" } }
output "password" {
  value     = "` + password + `"
  sensitive = true
}`
		consumer = `
variable "zones" { type = list(string) }
variable "service" {}
variable "password" {}
resource "terraform_data" "thing" {
  input = var.password
  provisioner "local-exec" { command = "echo ${var.password} | tee -a CLOUD_DIR/ledger" }
}
output "seen" { value = "${var.zones[1]} ${jsonencode(var.service.port)} ${var.service.text}" }
output "password" { value = var.password }`
	)
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("net", h.Inline(producer))
	n.Workspace("app", cloud.inline(consumer), outputVar("zones", "net"), outputVar("service", "net"), outputVar("password", "net"))
	n.OutputIs("app", "seen", "b 80 ${not} %{a template}")
	cloud.checkLedger(password)

	n.Edit("net", h.Var("port", "443"))
	ws := n.OutputIs("app", "seen", "b 443 ${not} %{a template}")
	status, err := yaml.Marshal(ws.Status)
	h.Must(t, err)
	runs, err := yaml.Marshal(n.Runs("app"))
	h.Must(t, err)
	if text := string(status) + string(runs) + n.Events("app"); strings.Contains(text, password) {
		t.Errorf("the sensitive output shows in:\n%s", text)
	}

	n.Edit("app", outputVar("absent", "net"))
	n.Phase("app", v1beta1.PhaseBlocked, `net has no output "absent"`)
}

func TestACycleIsNamedAndItsMembersCanBeDeleted(t *testing.T) {
	t.Parallel()
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("a", cloud.inline(ledgerModule))
	n.Workspace("b", cloud.inline(ledgerModule), h.Var("v", "b"), dependsOn("a"))
	n.Ready("b")
	n.Workspace("self", cloud.inline(ledgerModule), dependsOn("self"))
	n.Edit("a", dependsOn("b"))
	for name, cycle := range map[string]string{"a": "a -> b -> a", "b": "b -> a -> b", "self": "self -> self"} {
		h.Equal(t, "Synced", h.Is(n.Phase(name, v1beta1.PhaseBlocked, "cycle", cycle), xpv2.TypeSynced), false)
	}
	for _, name := range []string{"self", "b", "a"} {
		suite.Destroy(n, name)
	}
	cloud.checkLedger("+a", "+b", "-b", "-a")
}
