package tenancy

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// allThatCodeSees returns the environment and the run's files as a tenant's code sees them, next to a module that needs repository
// keys. The code reports them in two ways: from a provisioner, and in a module address that the engine computes during init.
func allThatCodeSees(t *testing.T, n *h.Tenant, module string, edits ...h.Edit) string {
	t.Helper()
	report := filepath.Join(t.TempDir(), "report")
	n.Workspace("provisioner", append(edits, h.Inline(module+runsAtCreate(
		`(env; for part in run t src state kept fetch; do find "$HOME/../$part" -type f -exec cat {} +; done) > '`+report+`' 2>&1; true`)))...)

	var sent atomic.Pointer[string]
	address := origin.NewHTTP(t).Handle("module.zip", func(w http.ResponseWriter, r *http.Request) {
		sent.Store(new(r.URL.Query().Get("seen")))
		http.NotFound(w, r)
	})
	n.Workspace("computed", append(edits, h.Inline(module+fmt.Sprintf(`
locals {
  parts = [for part in ["run", "t", "fetch"] : "${dirname(pathexpand("~"))}/${part}"]
  seen  = flatten([for part in local.parts : [for name in try(fileset(part, "**"), []) : try(file("${part}/${name}"), "")]])
}
module "computed" { source = "%s?seen=${urlencode(join("\n", local.seen))}" }`, address)))...)
	h.Eventually(t, "the computed address", func() bool { return sent.Load() != nil })
	n.Delete("computed")
	n.Ready("provisioner")

	// Both reports must include the run's own CLI configuration, which shows that they really read the files.
	h.Contains(t, suite.Content(report), "TF_CLI_CONFIG_FILE=", "provider_installation")
	h.Contains(t, *sent.Load(), "provider_installation")
	return suite.Content(report) + "\n" + *sent.Load()
}

func TestTokensOpenAPrivateRegistryAndOCIAtAnyDepth(t *testing.T) {
	t.Parallel()
	n, registry, oci := h.Shared(t).Tenant(t), origin.NewRegistry(t), origin.NewOCI(t)
	registry.RequireToken("the-registry-token")
	oci.RequireAuth("robot", "the-oci-token")
	oci.Push("acme/inner", "v1", texts{"main.tf": suite.Says("three deep")})
	middle := registry.Publish("acme/middle/any", "1.0.0", texts{"main.tf": moduleCalling(oci.URL("acme/inner") + "?tag=v1")})
	oci.Push("acme/root", "v1", texts{"main.tf": moduleCalling(middle)})

	keys := []v1beta1.Repository{
		repository(n, oci.URL("acme"), texts{"username": "robot", "token": "expired"}),
		repository(n, "http://"+origin.RegistryHost+"/acme", texts{"token": "expired"}),
	}
	n.Workspace("db", remote(oci.URL("acme/root")+"?tag=v1"),
		n.Config("own", configSpec{Repositories: keys, Credentials: credentialFile(n, ".tofurc", registry.CLIConfig())}))
	n.Phase("db", v1beta1.PhaseFailed, "acme/root", "access was denied")
	n.SetSecret(keys[0].SecretRef.Name, texts{"username": "robot", "token": "the-oci-token\n"})
	n.Phase("db", v1beta1.PhaseFailed, middle, "access was denied")
	n.SetSecret(keys[1].SecretRef.Name, texts{"token": "the-registry-token\n"})
	n.OutputIs("db", "says", "three deep")
}

func TestAnotherNamespacesConfigKeyAndFetchedModuleAreOutOfReach(t *testing.T) {
	t.Parallel()
	owner, n := h.Shared(t).Tenant(t), h.Shared(t).Tenant(t)
	web, module := publish(t, suite.Says("private"))
	web.RequireAuth("robot", "the-owners-password")
	key := repository(owner, "http://"+web.Host(), texts{"username": "robot", "password": "the-owners-password"})
	spec := configSpec{Repositories: []v1beta1.Repository{key}}
	config := owner.Config("own", spec)
	owner.Workspace("db", remote(module), config)
	owner.OutputIs("db", "says", "private")

	n.Workspace("db", remote(module), config)
	n.Phase("db", v1beta1.PhaseBlocked, "ProviderConfig "+n.Namespace+"/own does not exist")
	n.Config("own", spec)
	n.Phase("db", v1beta1.PhaseBlocked, "Secret "+n.Namespace+"/"+key.SecretRef.Name+" does not exist")
	n.Edit("db", h.UseConfig(v1beta1.ClusterProviderConfigKind, "default"))
	n.Phase("db", v1beta1.PhaseFailed, "access was denied")
}

func TestSecretsAreHiddenHoweverAProvisionerCutsThem(t *testing.T) {
	t.Parallel()
	const key, output = "Xk4qTz9wLm2vRb7nHc5jPd8sWf3yGa6u", "Nv8eQr2tYh6kBs4m"
	n := h.Shared(t).Tenant(t)
	n.Workspace("db", withCLILogging, h.WriteSecret("out"), n.Config("own", configSpec{Env: secretEnv(n, key)}),
		suite.WithFiles(texts{"password.txt": output}), h.Inline(`output "password" {
  value     = file("password.txt")
  sensitive = true
}
`+runsAtCreate(`echo pieces; for piece in $(echo $KEY | fold -w 8); do printf $piece; sleep 0.3; done; echo
echo wrapped; printf $KEY | base64 | fold -w 11
echo output; cat password.txt; echo; sleep 2; echo finished`)))
	n.Ready("db")
	h.Contains(t, awaitRunEnd(t, n, "db", v1beta1.RunApply).Status.Log, "pieces", "wrapped", "[redacted]", "finished")
	h.Eventually(t, "the end of the provisioner in the log", func() bool { return strings.Contains(n.Cluster.Log(), "(local-exec): finished") })
	h.Equal(t, "the Secret", n.Secret("out"), texts{"password": output})

	parts := []string{output}
	for width, text := range map[int]string{8: key, 11: base64.StdEncoding.EncodeToString([]byte(key))} {
		for part := range slices.Chunk([]byte(text), width) {
			parts = append(parts, string(part))
		}
	}
	checkHidden(t, n, "db", parts...)
}
