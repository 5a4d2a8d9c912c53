package e2e

import (
	"path/filepath"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

// visibleText returns everything about a Workspace that people can read without access to Secrets.
func visibleText(t *testing.T, n *h.Tenant, name string) string {
	status, err := yaml.Marshal(n.Get(name).Status)
	h.Must(t, err)
	runs, err := yaml.Marshal(n.Runs(name))
	h.Must(t, err)
	return string(status) + string(runs) + n.Events(name) + tenantLog(n)
}

// The engine quotes a failed provisioner's command, sensitive or not.
func TestAnErrorDoesNotShowAPasswordThatTheApplyMade(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n, path := h.Shared(t).Tenant(t), filepath.Join(t.TempDir(), "password")
		n.Workspace("db", h.Engine(engine), h.Var("path", path), h.With(func(p *params) { p.EnableTofuCLILogging = true }), h.Inline(`
variable "path" {}
resource "random_password" "p" {
  length  = 24
  special = false
}
resource "terraform_data" "d" {
  provisioner "local-exec" { command = "printf ${random_password.p.result} > '${var.path}'; exit 1" }
}`))
		ws := n.Phase("db", v1beta1.PhaseFailed, "printf [redacted]")
		lastRun(t, n, ws)
		h.Equal(t, "the password's length", len(suite.Content(path)), 24)
		suite.Lacks(t, "what is visible", visibleText(t, n, "db"), suite.Content(path))
	})
}

func TestNeitherASecretsNewValueNorItsOldOneIsShown(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	n.SetSecret("in", texts{"a": "first-secret", "file": "b = <<EOT\nfrom-a-file\nEOT"})
	n.Workspace("db", h.WriteSecret("out"),
		withVars(v1beta1.Var{Key: "a", SecretKeyRef: keyRef("in", "a")}),
		withVarFiles(v1beta1.VarFile{Source: v1beta1.VarFileSourceSecretKey, SecretKeyRef: keyRef("in", "file")}),
		h.Inline(echoModule(texts{"a": "", "b": ""})+`resource "terraform_data" "d" { input = var.a }`))
	applied(t, n, "db")

	n.SetSecret("in", texts{"a": "second-secret", "file": "b = <<EOT\nfrom-a-file\nEOT"})
	h.Eventually(t, "the new output", func() bool { return n.Secret("out")["a"] == "second-secret" })
	lastRun(t, n, applied(t, n, "db"))
	shown := visibleText(t, n, "db")
	h.Contains(t, shown, "[redacted]")
	suite.Lacks(t, "what is visible", shown, "first-secret", "second-secret", "from-a-file")
}
