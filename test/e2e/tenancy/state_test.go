package tenancy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// foreignState is a state that no Workspace created.
const foreignState = `{"version":4,"terraform_version":"1.5.0","serial":99,"lineage":"made-elsewhere",
"outputs":{"foreign":{"value":"from-elsewhere","type":"string"}},
"resources":[{"mode":"managed","type":"terraform_data","name":"old","provider":"provider[\"terraform.io/builtin/terraform\"]",
"instances":[{"schema_version":0,"attributes":{"id":"from-elsewhere"}}]}]}`

func TestImportAndExportUnderASharedConfigAreTenantCode(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	_, module := publish(t, suite.Says("hello"))
	grant(t, n, "db", allowing(module))
	n.Workspace("db", remote(module))
	n.Ready("db")
	exporting := v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionExportState, SecretName: n.Namespace + "-state"}
	importing := v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionImportState, SecretName: exporting.SecretName}

	n.SetSecret("foreign", texts{"tfstate": foreignState})
	for _, action := range []v1beta1.WorkspaceActionSpec{exporting, {Type: v1beta1.ActionImportState, SecretName: "foreign", Force: true}} {
		status := n.Act("db", action)
		h.Equal(t, "the tenant's "+string(action.Type), status.Result, v1beta1.ActionFailed)
		h.Contains(t, status.Message, "tenant code", "spec.allowTenantCode", "in namespace "+controlplane.Namespace)
	}
	h.Equal(t, "the export", n.Secret(exporting.SecretName), nil)
	suite.Lacks(t, "the lineage", n.Record("db").State.Summary.Lineage, "made-elsewhere")

	for _, spec := range []v1beta1.WorkspaceActionSpec{exporting, importing} {
		spec.WorkspaceRef = v1beta1.ActionTarget{Namespace: n.Namespace, Name: "db"}
		action := &v1beta1.WorkspaceAction{Spec: spec}
		action.Namespace, action.GenerateName = controlplane.Namespace, n.Namespace+"-"
		n.Create(action)
		h.Eventually(t, "the administrator's "+string(spec.Type), func() bool {
			h.Must(t, n.Cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(action), action))
			return action.Status.Result != "" && action.Status.Result != v1beta1.ActionPending
		})
		h.Equal(t, action.Status.Message, action.Status.Result, v1beta1.ActionSucceeded)
	}
	h.Equal(t, "the administrator's export, in the tenant's namespace", n.Secret(exporting.SecretName), nil)

	grant(t, n, "db", withTenantCode(allowing(module)))
	for _, action := range []v1beta1.WorkspaceActionSpec{exporting, importing} {
		status := n.Act("db", action)
		h.Equal(t, status.Message, status.Result, v1beta1.ActionSucceeded)
	}
	n.OutputIs("db", "says", "hello")
}

func TestAdoptingAStateThatASharedConfigDidNotCreateIsTenantCode(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	var state atomic.Pointer[string]
	state.Store(new(foreignState))
	backend := origin.NewHTTP(t).Handle("state", func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			state.Store(new(string(body)))
		} else {
			fmt.Fprint(w, *state.Load())
		}
	})
	_, module := publish(t, "resource \"terraform_data\" \"old\" {}\noutput \"says\" { value = terraform_data.old.id }")
	grant(t, n, "db", allowing(module))
	n.Workspace("db", remote(module), n.SharedConfig(configSpec{
		Backend: &v1beta1.Backend{Type: "http", Config: &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"address":%q}`, backend)}},
	}))
	ws := refused(t, n, "db", "Adopting the state", "did not create", "spec.allowTenantCode")
	h.Equal(t, "outputs", len(ws.Status.AtProvider.Outputs), 0)
	h.Equal(t, "the state", *state.Load(), foreignState)

	grant(t, n, "db", withTenantCode(allowing(module)))
	n.OutputIs("db", "says", "from-elsewhere")
}

func TestMovingAStateFromASharedConfigToAnOwnOneIsTenantCode(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	_, module := publish(t, suite.Says("hello"))
	grant(t, n, "catalogue", allowing(module))
	grant(t, n, "own", policySpec{Modules: []string{"**"}, AllowTenantCode: true})
	n.Workspace("db", remote(module))
	n.Ready("db")

	n.Edit("db", n.Config("own", configSpec{}), h.Inline(suite.Says("my own")))
	refused(t, n, "db", "Moving a state from ClusterProviderConfig default to ProviderConfig own")

	// A new Workspace may not use the orphaned state either.
	n.Edit("db", h.Policies("Observe", "Create", "Update", "LateInitialize"))
	suite.Destroy(n, "db")
	n.Workspace("db", h.UseConfig(v1beta1.ProviderConfigKind, "own"), h.Inline(suite.Says("my own")))
	refused(t, n, "db", "Moving a state")
	h.Equal(t, "applies", n.Record("db").Epoch, 1)

	grant(t, n, "catalogue", withTenantCode(allowing(module)))
	n.OutputIs("db", "says", "my own")
}

func TestCodeAppliedWithAnOwnConfigNeverSeesASharedOnesCredentials(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	_, module := publish(t, suite.Says("hello"))
	grant(t, n, "catalogue", allowing(module))
	grant(t, n, "own", policySpec{AllowTenantCode: true})
	n.Workspace("db", withCLILogging, h.Inline(runsAtDestroy("echo "+n.Namespace+" is destroyed with $(echo $KEY | tr a-z A-Z)")),
		n.Config("own", configSpec{Env: secretEnv(n, "the-tenants-key")}))
	n.Ready("db")

	n.Edit("db", n.SharedConfig(configSpec{Env: secretEnv(n, "the-platforms-key")}))
	refused(t, n, "db", "The inline module is refused")
	n.Edit("db", remote(module))
	refused(t, n, "db", "Moving a state from ProviderConfig own to ClusterProviderConfig "+n.Namespace)

	suite.Destroy(n, "db")
	h.Eventually(t, "the destroy's output", func() bool {
		return strings.Contains(n.Cluster.Log(), n.Namespace+" is destroyed with THE-TENANTS-KEY")
	})
	suite.Lacks(t, "the log", n.Cluster.Log(), "THE-PLATFORMS-KEY")
}
