package tenancy

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// These tests try sequences of steps that are each allowed alone, but must not add up to more access.

func TestAnOldVersionOfASharedConfigsStateCannotBeRestoredElsewhere(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	_, module := publish(t, suite.Says("hello"))
	grant(t, n, "db", allowing(module))
	n.Workspace("db", remote(module))
	restore := v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionRestoreState, Version: n.Ready("db").Status.AtProvider.StateVersions[0].Version}
	h.Equal(t, "a restore under the same config", n.Act("db", restore).Result, v1beta1.ActionSucceeded)

	n.Edit("db", n.Config("own", configSpec{}))
	refused(t, n, "db", "Moving a state", "administrator")
	n.SetSecret("foreign", texts{"tfstate": foreignState})
	h.Equal(t, "an import", n.Act("db", v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionImportState, SecretName: "foreign", Force: true}).Result, v1beta1.ActionSucceeded)
	n.Ready("db")
	h.Contains(t, n.Act("db", restore).Message, "Moving a state from ClusterProviderConfig default", "tenant code")
}

func TestADestroyStartsNoProviderThatOnlyAnImportedStateNames(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	_, module := publish(t, suite.Says("hello"))
	grant(t, n, "db", allowing(module))
	n.Workspace("db", remote(module), n.Config("own", configSpec{}))
	n.Ready("db")
	stray := strings.NewReplacer("terraform.io/builtin/terraform", "registry.opentofu.org/hashicorp/null", "terraform_data", "null_resource").Replace(foreignState)
	n.SetSecret("foreign", texts{"tfstate": stray})
	n.Act("db", v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionImportState, SecretName: "foreign", Force: true})
	refused(t, n, "db", "hashicorp/null")

	n.Delete("db")
	h.Contains(t, awaitRunEnd(t, n, "db", v1beta1.RunDestroyPlan).Status.Message, "hashicorp/null")
	refused(t, n, "db", "hashicorp/null")
	grant(t, n, "db", withTenantCode(allowing(module)))
	n.Gone("db")
}

func TestACredentialAddedLaterCannotReplaceAFileOfTheModules(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	module := origin.NewHTTP(t).Put("module.zip", origin.Zip(t, texts{"main.tf": suite.Says("hello"), "deploy": "echo curated"}))
	grant(t, n, "db", allowing(module))
	n.Workspace("db", remote(module), n.Config("own", configSpec{}))
	n.Ready("db")

	n.SetSecret("mine", texts{"text": "echo mine"})
	h.Must(t, n.Apply(`{apiVersion: iac.m.crossplane.io/v1beta1, kind: ProviderConfig, metadata: {name: own},
  spec: {credentials: [{filename: deploy, source: Secret, secretRef: {name: mine, key: text}}]}}`))
	refused(t, n, "db", "in the place of the module's deploy")
}

func TestCodeThatARunWroteDoesNotOutlastTheGrantForTenantCode(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	_, module := publish(t, suite.Says("hello"))
	grant(t, n, "db", withTenantCode(allowing(module)))
	n.Workspace("db", h.Inline(runsAtCreate(`echo 'output "planted" { value = 1 }' >planted.tf`)))
	n.Ready("db")
	n.Edit("db", remote(module))
	n.OutputIs("db", "planted", "1")

	grant(t, n, "db", allowing(module))
	n.Replan("db")
	n.OutputIs("db", "planted", "")
	h.Equal(t, "the file", suite.Content(filepath.Join(n.Cluster.WorkDir, "runs", n.Key("db").ID(), "src/planted.tf")), "")
}

func TestAnOutputThatHoldsATokenStaysOutOfTheStatus(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	n.Workspace("db", h.WriteSecret("out"), h.Inline(`
output "url" { value = "https://api.example.test/?token=the-configs-token" }
output "id" { value = "/subscriptions/the-subscription/db" }`),
		n.Config("own", configSpec{Env: []v1beta1.ConfigEnvVar{
			{Name: "API_TOKEN", SecretKeyRef: secretRef(n, "the-configs-token")},
			{Name: "SUBSCRIPTION_ID", SecretKeyRef: secretRef(n, "the-subscription")},
		}}))
	n.OutputIs("db", "id", "/subscriptions/the-subscription/db")
	checkHidden(t, n, "db", "the-configs-token")
	h.Contains(t, n.Secret("out")["url"], "the-configs-token")
}
