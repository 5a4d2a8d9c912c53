package e2e

import (
	"os"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

func TestOnlyASharedConfigCanNameAMirrorOnDisk(t *testing.T) {
	t.Parallel()
	set, err := tools.Find()
	h.Must(t, err)
	n := h.New(t, h.Options{Args: []string{"--cli-config-file", os.DevNull}}).Tenant(t)
	n.SetSecret("cli", map[string]string{"rc": content(set.CLIConfig())})
	spec := v1beta1.ProviderConfigSpec{Credentials: []v1beta1.Credential{{
		Filename: ".terraformrc", Source: xpv2.CredentialsSourceSecret,
		SecretRef: &v1beta1.ConfigKeyReference{Namespace: n.Namespace, KeyReference: v1beta1.KeyReference{Name: "cli", Key: "rc"}},
	}}}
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
