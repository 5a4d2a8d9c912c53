package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// Neither Workspace has a backend or an earlier state, and they share a config.
func TestOneNameInTwoNamespacesIsTwoStates(t *testing.T) {
	t.Parallel()
	module := h.Inline(`
resource "random_id" "id" { byte_length = 16 }
output "id" { value = random_id.id.hex }`)
	a, b := h.Shared(t).Tenant(t), h.Shared(t).Tenant(t)
	a.Workspace("db", module)
	b.Workspace("db", module)
	first, second := h.Output(applied(t, a, "db"), "id"), h.Output(applied(t, b, "db"), "id")
	if first == second {
		t.Errorf("both have the id %q", first)
	}

	suite.Destroy(a, "db")
	staysApplied(t, b, "db")
	h.Equal(t, "the other's id", h.Output(b.Get("db"), "id"), second)
}

// folderModule depends on the run's folder: on its path, and on a file in it.
const folderModule = `
resource "local_file" "beside" {
  filename = "${path.module}/x"
  content  = "kept"
}
resource "terraform_data" "paths" {
  triggers_replace = [path.cwd, abspath(path.module), abspath(path.root)]
}
`

// planTimeModule makes a file while it is planned and reads it while it is applied,
// as a module with an archive_file does.
const planTimeModule = `
data "local_command" "pack" {
  command   = "sh"
  arguments = ["-c", "mkdir -p build && printf packed > build/code.zip"]
}
resource "terraform_data" "upload" { input = "${path.module}/build/code.zip" }
output "packed" { value = file(terraform_data.upload.output) }
`

func TestRestartWithAnEmptyWorkFolderChangesNothing(t *testing.T) {
	t.Parallel()
	n := h.New(t, h.Options{}).Tenant(t)
	engines := map[string]v1beta1.EngineName{"tofu": v1beta1.EngineOpenTofu, "terraform": v1beta1.EngineTerraform}
	for name, engine := range engines {
		n.Workspace(name, h.Inline(folderModule), h.Engine(engine))
	}
	n.Workspace("archive", h.Inline(planTimeModule), h.With(func(p *params) { p.ApprovalPolicy = v1beta1.ApprovalManual }))
	for name := range engines {
		applied(t, n, name)
	}
	plan := n.Phase("archive", v1beta1.PhaseAwaitingApproval).Status.AtProvider.Plan

	n.Cluster.Restart(t)
	n.Approve(plan.ID)
	h.Equal(t, "the file that the plan made", h.Output(applied(t, n, "archive"), "packed"), "packed")
	for name := range engines {
		staysApplied(t, n, name)
	}
}

const refuseThirdChunk = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: third-chunk}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]
  validations:
    - {expression: "!object.metadata.name.matches('chunk-.*-2$')", message: no room for a third chunk}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: third-chunk}
spec: {policyName: third-chunk, validationActions: [Deny]}
`

func TestFailedChunkLeavesTheEarlierStateWhole(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{})
	n, g, payload := c.Tenant(t), newGate(t), randomText(3<<20)
	address := origin.NewHTTP(t).Put("large.zip", origin.Zip(t, texts{
		"payload": payload,
		"main.tf": `resource "terraform_data" "large" { triggers_replace = sensitive(file("payload")) }`,
	}))
	n.Workspace("db", h.Remote(address))
	applied(t, n, "db")
	earlier := storedState(t, n, "db")
	h.Equal(t, "the state holds the payload", strings.Contains(earlier, payload), true)

	// The saved plan is stored in chunks too, so the test refuses chunks only after the apply has started.
	n.Edit("db", suite.WithFiles(texts{"more.tf": "resource \"terraform_data\" \"more\" {\n" + g.provisioner() + "\n}"}))
	g.await()
	h.Must(t, n.Apply(refuseThirdChunk))
	h.Eventually(t, "the policy to take effect", func() bool {
		probe := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: controlplane.Namespace, Name: "chunk-probe-2"}}
		return c.Client.Create(t.Context(), probe, client.DryRunAll) != nil
	})
	g.open()
	h.Eventually(t, "the commit to be tried again", func() bool { return strings.Count(c.Log(), "no room for a third chunk") > 1 })
	n.Phase("db", v1beta1.PhaseApplying, "not stored yet", "no room for a third chunk")
	h.Equal(t, "the earlier state is whole", storedState(t, n, "db") == earlier, true)
	h.Equal(t, "phase", n.Get("db").Status.AtProvider.Phase, v1beta1.PhaseApplying)

	h.Must(t, c.Client.Delete(t.Context(), &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metav1.ObjectMeta{Name: "third-chunk"}}))
	h.Equal(t, "resourceCount", applied(t, n, "db").Status.AtProvider.ResourceCount, 2)
	h.Equal(t, "the new state holds the payload", strings.Contains(storedState(t, n, "db"), payload), true)
	staysApplied(t, n, "db")
	h.Equal(t, "times that the resource was made", g.arrivals(), 1)
}

func TestStateOf64MiB(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	// The engine is slow to plan large values, so these are unknown until the apply.
	n.Workspace("db", h.Inline(`
resource "terraform_data" "seed" {}
resource "terraform_data" "large" {
  triggers_replace = [for i in range(1024) : format("%65536s", terraform_data.seed.id)]
}`))
	applied(t, n, "db")
	state := storedState(t, n, "db")
	if len(state) < 64<<20 || !json.Valid([]byte(state)) {
		t.Errorf("the stored state has %d bytes, or is not JSON", len(state))
	}

	n.Edit("db", h.With(func(p *params) { p.PlanArgs = []string{"-target=terraform_data.seed"} }))
	awaitApply(n, "db", 2)
	h.Equal(t, "resources after another run", applied(t, n, "db").Status.AtProvider.ResourceCount, 2)
	h.Equal(t, "the state is still whole", len(storedState(t, n, "db")) >= 64<<20, true)
}

func TestLocalBackendIsTheBuiltInStore(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n, elsewhere := h.Shared(t).Tenant(t), t.TempDir()
		module := h.Inline(fmt.Sprintf(`
terraform {
  backend "local" {
    path          = "%[1]s/mine.tfstate"
    workspace_dir = %[1]q
  }
}
resource "terraform_data" "d" {}
output "workspace" { value = terraform.workspace }`, elsewhere))
		n.Workspace("db", module, h.Engine(engine), h.Annotate("crossplane.io/external-name", "orders"))
		n.Workspace("chosen", module, h.Engine(engine), h.With(func(p *params) { p.EngineWorkspace = "default" }))

		h.Equal(t, "terraform.workspace", h.Output(applied(t, n, "db"), "workspace"), "orders")
		h.Equal(t, "terraform.workspace", h.Output(applied(t, n, "chosen"), "workspace"), "default")
		h.Contains(t, storedState(t, n, "orders"), "terraform_data")
		h.Contains(t, storedState(t, n, "chosen"), "terraform_data")
		h.Equal(t, "files at the module's own path", len(filesUnder(elsewhere)), 0)
	})
}

func TestAnotherBackendHoldsTheState(t *testing.T) {
	t.Parallel()
	const partial = "terraform {\n  backend \"http\" {}\n}\n"
	for name, tc := range map[string]struct {
		engine v1beta1.EngineName
		setUp  func(n *h.Tenant, address string) []h.Edit
	}{
		"backend replaces the module's": {v1beta1.EngineOpenTofu, func(n *h.Tenant, address string) []h.Edit {
			return []h.Edit{suite.WithFiles(texts{"backend.tf": "terraform {\n  backend \"local\" {}\n}\n"}), n.SharedConfig(v1beta1.ProviderConfigSpec{
				Backend: &v1beta1.Backend{Type: "http", Config: rawJSON(fmt.Sprintf(`{"address":%q,"retry_max":1}`, address))},
			})}
		}},
		"backendFile completes the configuration's": {v1beta1.EngineTerraform, func(n *h.Tenant, address string) []h.Edit {
			return []h.Edit{n.Config("own", v1beta1.ProviderConfigSpec{Configuration: partial, BackendFile: fmt.Sprintf("address = %q\r\n", address)})}
		}},
		"initArgs complete the module's": {v1beta1.EngineOpenTofu, func(_ *h.Tenant, address string) []h.Edit {
			return []h.Edit{suite.WithFiles(texts{"backend.tf": partial}), h.With(func(p *params) {
				p.InitArgs = []string{"-reconfigure", "-backend-config=address=" + address}
			})}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := newStateServer(t)
			n := h.Shared(t).Tenant(t)
			n.Workspace("db", append(tc.setUp(n, server.url+"/db"), h.Inline(suite.Says("far away")), h.Engine(tc.engine))...)
			ws := applied(t, n, "db")
			h.Equal(t, "the output", h.Output(ws, "says"), "far away")
			h.Equal(t, "resourceCount", ws.Status.AtProvider.ResourceCount, 1)
			h.Contains(t, server.state("/db"), "far away")
			h.Equal(t, "the built-in state", storedState(t, n, "db"), "")

			staysApplied(t, n, "db")
			suite.Destroy(n, "db")
			suite.Lacks(t, "the backend's state", server.state("/db"), "terraform_data")
		})
	}
}

func TestEncryptedState(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	path, module := managedFile(t)
	n.SetSecret("key", texts{"passphrase": "correct horse battery staple"})
	n.Workspace("db", module, withVars(v1beta1.Var{Key: "passphrase", SecretKeyRef: keyRef("key", "passphrase")}), suite.WithFiles(texts{"encryption.tf": `
variable "passphrase" { sensitive = true }
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = var.passphrase
      iterations = 200000
    }
    method "aes_gcm" "aes" { keys = key_provider.pbkdf2.key }
    state {
      method   = method.aes_gcm.aes
      enforced = true
    }
    plan { method = method.aes_gcm.aes }
  }
}`}))
	ws := applied(t, n, "db")
	h.Equal(t, "the output", h.Output(ws, "text"), "hello")
	h.Equal(t, "resourceCount", ws.Status.AtProvider.ResourceCount, 1)
	h.Contains(t, storedState(t, n, "db"), "encrypted_data")
	suite.Lacks(t, "the stored state", storedState(t, n, "db"), "local_file")

	n.Edit("db", h.Var("text", "goodbye"))
	h.Equal(t, "the output", h.Output(applied(t, n, "db"), "text"), "goodbye")
	suite.Destroy(n, "db")
	h.Equal(t, "the file", suite.Content(path), "")
}

// An emptied state is what remains if the provider is killed after a destroy's last write but before its commit.
func TestAStateThatWasEmptiedIsNotTakenForMissing(t *testing.T) {
	t.Parallel()
	server, n := newStateServer(t), h.Shared(t).Tenant(t)
	config := n.Config("own", v1beta1.ProviderConfigSpec{
		Backend: &v1beta1.Backend{Type: "http", Config: rawJSON(fmt.Sprintf(`{"address":%q}`, server.url+"/db"))},
	})
	n.Workspace("db", config, h.Inline(suite.Says("hello")))
	applied(t, n, "db")
	server.empty(t, "/db")
	suite.Destroy(n, "db")
}
