package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

func TestAProviderWithOtherFlags(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{Args: []string{"--cli-config-file", os.DevNull, "--no-flux-sources"}})
	t.Run("only a shared config can name a mirror on disk", func(t *testing.T) {
		t.Parallel()
		testMirrorOnDisk(t, c.Tenant(t))
	})
	t.Run("Flux sources are off", func(t *testing.T) {
		t.Parallel()
		n := c.Tenant(t)
		n.Workspace("db", h.With(func(p *params) { p.Source, p.Module = v1beta1.ModuleSourceFlux, "GitRepository::modules" }))
		n.Phase("db", v1beta1.PhaseBlocked, "fluxStorageURL", "--no-flux-sources")
	})
}

func testMirrorOnDisk(t *testing.T, n *h.Tenant) {
	spec := v1beta1.ProviderConfigSpec{Credentials: []v1beta1.Credential{credentialFile(n, ".terraformrc", suite.Content(tools.CLIConfig(t)))}}
	module := h.Inline(`resource "random_id" "a" { byte_length = 1 }`)
	n.Workspace("shared", module, n.SharedConfig(spec))
	n.Workspace("own", module, n.Config("own", spec))
	h.Equal(t, "resources", n.Ready("shared").Status.AtProvider.ResourceCount, 1)
	n.Phase("own", v1beta1.PhaseFailed, "permission denied")
}

func TestAnActionOnAPausedWorkspaceSaysWhatHoldsItUp(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	n.Workspace("db", h.Inline(exampleModule), h.Annotate("crossplane.io/paused", "true"))
	action := &v1beta1.WorkspaceAction{ObjectMeta: n.Meta("import"), Spec: v1beta1.WorkspaceActionSpec{
		WorkspaceRef: v1beta1.ActionTarget{Name: "db"}, Type: v1beta1.ActionImportState, SecretName: "state",
	}}
	n.Create(action)
	h.Eventually(t, "the refusal", func() bool {
		return n.Read("import", action) && strings.Contains(action.Status.Message, "allowTenantCode")
	})
}
