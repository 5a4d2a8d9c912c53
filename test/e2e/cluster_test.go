package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

// recordsDestroy returns an edit that sets a module like idModule, and a function that reports whether the module was destroyed.
func recordsDestroy(t *testing.T) (h.Edit, func() bool) {
	ledger := filepath.Join(t.TempDir(), "ledger")
	module := idModule + fmt.Sprintf(`
resource "terraform_data" "witness" {
  provisioner "local-exec" {
    when    = destroy
    command = "echo destroyed | %s"
  }
}`, h.Appender(t, ledger))
	return h.Inline(module), func() bool { return suite.Content(ledger) != "" }
}

func TestClusterWorkspaceKeepsItsFirstTenant(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	stranger := p.Cluster.Stranger(t)
	module, destroyed := recordsDestroy(t)
	ws := p.compose(p.Namespace, "db", module, h.Annotate("argocd.argoproj.io/tracking-id", "app"), func(ws *v1beta1.Workspace) {
		ws.Labels = texts{"app.kubernetes.io/instance": "app"}
	})
	id := ws.ready()["id"]
	tenant := &v1beta1.Tenant{Namespace: p.Namespace, Claim: "db", Composite: "db-x7k2p"}
	h.Equal(t, "the tenant", ws.get().Status.AtProvider.Tenant, tenant)

	ws.edit(func(ws *cluster.Workspace) {
		ws.Labels[v1beta1.LabelClaimNamespace], ws.Labels[v1beta1.LabelClaimName] = stranger.Namespace, "other"
		ws.Spec.WriteConnectionSecretToReference = &xpv2.SecretReference{Namespace: p.Namespace, Name: "db"}
	})
	ws.setText("relabelled")
	h.Equal(t, "the outputs", ws.ready(), texts{"id": id, "text": "relabelled"})
	h.Eventually(t, "the connection Secret", func() bool { return p.Secret("db")["text"] == "relabelled" })
	h.Equal(t, "the tenant", ws.get().Status.AtProvider.Tenant, tenant)

	r := ws.runIn(p.Tenant)
	h.Equal(t, "the Run's name", r.Name, fmt.Sprintf("%s-c%d", ws.name, r.Spec.Number))
	h.Equal(t, "the Run's scope", r.Spec.WorkspaceScope, v1beta1.ScopeCluster)
	h.Equal(t, "the Run's labels", r.Labels, texts{v1beta1.LabelWorkspace: ws.name, v1beta1.LabelClaimName: "db", v1beta1.LabelComposite: "db-x7k2p"})
	h.Equal(t, "the stranger's Runs", len(stranger.Runs(ws.name)), 0)

	// Crossplane takes the labels off a resource that a Composition has dropped, and then deletes it.
	ws.edit(func(ws *cluster.Workspace) { ws.Labels = nil })
	ws.delete()
	ws.gone()
	h.Equal(t, "destroyed", destroyed(), true)
	h.Eventually(t, "the Runs and the Secret to go", func() bool { return len(p.Runs(ws.name)) == 0 && p.Secret("db") == nil })
}

func TestClusterConfigInUseIsNotDeleted(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	config, kube := p.config(), p.Cluster.Client
	exists := func() bool {
		err := kube.Get(t.Context(), client.ObjectKeyFromObject(config), config)
		h.Must(t, client.IgnoreNotFound(err))
		return err == nil
	}
	h.Must(t, p.Apply(fmt.Sprintf(`{apiVersion: iac.crossplane.io/v1beta1, kind: ProviderConfig, metadata: {name: %s},
  spec: {env: [{name: TF_VAR_text, value: legacy}]}}`, p.Namespace)))
	// A config of the other group, with the same name, is another config.
	p.SharedConfig(v1beta1.ProviderConfigSpec{Env: []v1beta1.ConfigEnvVar{{Name: "TF_VAR_text", Value: "modern"}}})
	h.Eventually(t, "the config's finalizer", func() bool { return exists() && len(config.Finalizers) > 0 })
	ws := p.compose(p.Namespace, "db")
	ws.until("the config's variable", func(*cluster.Workspace) bool { return ws.ready()["text"] == "legacy" })

	h.Must(t, kube.Delete(t.Context(), config))
	h.Eventually(t, "the deletion to be held", func() bool {
		if !exists() {
			t.Fatal("the config was deleted while in use")
		}
		return config.Status.Users == 1 && len(config.Status.Conditions) > 0
	})
	ws.delete()
	ws.gone()
	h.Eventually(t, "the config to go", func() bool { return !exists() })
}

func TestClusterWorkspaceOrphansItsStateForItsTenant(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	module, destroyed := recordsDestroy(t)
	sameState := h.Annotate("crossplane.io/external-name", "db")
	first := p.compose(p.Namespace, "first", module, sameState)
	id := first.ready()["id"]

	second := p.compose(p.Namespace, "second", module, sameState)
	second.phase(v1beta1.PhaseBlocked, first.name)
	second.delete()
	second.gone()

	first.edit(func(ws *cluster.Workspace) { ws.Spec.DeletionPolicy = xpv2.DeletionOrphan })
	first.delete()
	first.gone()
	h.Equal(t, "destroyed", destroyed(), false)

	adopt := h.With(func(p *params) { p.RequireExistingState = true })
	p.compose(p.Cluster.Tenant(t).Namespace, "foreign", module, sameState, adopt).phase(v1beta1.PhaseBlocked, "requireExistingState")
	p.Workspace("db", module, adopt)
	p.Phase("db", v1beta1.PhaseBlocked, "requireExistingState")

	heir := p.compose(p.Namespace, "heir", module, sameState, adopt)
	h.Equal(t, "the adopted resource", heir.ready()["id"], id)
	heir.delete()
	heir.gone()
	h.Equal(t, "destroyed", destroyed(), true)
}

func TestClusterAndNamespacedWorkspacesOfOneNameDoNotMeet(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	ws := p.compose(p.Namespace, "db", manual())
	p.Workspace(ws.name, h.Inline(idModule), manual())
	plan := ws.phase(v1beta1.PhaseAwaitingApproval).Status.AtProvider.Plan.ID
	otherPlan := p.Phase(ws.name, v1beta1.PhaseAwaitingApproval).Status.AtProvider.Plan.ID

	p.Approve(plan)
	id := ws.ready()["id"]
	h.Equal(t, "the namespaced one's phase", p.Replan(ws.name).Status.AtProvider.Phase, v1beta1.PhaseAwaitingApproval)
	p.Approve(otherPlan)
	other := p.Ready(ws.name)
	if h.Output(other, "id") == id {
		t.Error("the two share a state")
	}
	h.Equal(t, "the scope of one Run", ws.runIn(p.Tenant).Spec.WorkspaceScope, v1beta1.ScopeCluster)
	h.Equal(t, "the scope of the other", lastRun(t, p.Tenant, other).Spec.WorkspaceScope, "")

	h.Equal(t, "an action with no scope", p.Act(ws.name, v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionPause}).Result, v1beta1.ActionSucceeded)
	h.Equal(t, "the namespaced one's pause", p.Get(ws.name).Annotations["crossplane.io/paused"], "true")
	h.Equal(t, "the cluster-scoped one's pause", ws.get().Annotations["crossplane.io/paused"], "")

	p.Edit(ws.name, h.Annotate("crossplane.io/paused", "false"), h.With(func(p *params) { p.ApprovalPolicy = v1beta1.ApprovalAuto }))
	suite.Destroy(p.Tenant, ws.name)
	ws.replan()
	h.Equal(t, "the resource that is left", ws.ready()["id"], id)
	ws.runIn(p.Tenant)
}

func TestClusterWorkspaceOutlivesItsTenantsNamespace(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	module, destroyed := recordsDestroy(t)
	ws := p.compose(p.Namespace, "db", module, h.With(func(p *params) { p.ApprovalPolicy = v1beta1.ApprovalNonDestructive }))
	ws.ready()

	h.Must(t, p.Cluster.Client.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace}}))
	ws.delete()
	plan := ws.phase(v1beta1.PhaseAwaitingApproval).Status.AtProvider.Plan.ID
	r := ws.runIn(p.admins())
	h.Equal(t, "the Run's type", r.Spec.Type, v1beta1.RunDestroyPlan)
	h.Equal(t, "the Run's plan", r.Status.Plan.ID, plan)

	p.admins().Approve(plan)
	ws.gone()
	h.Equal(t, "destroyed", destroyed(), true)
}

func TestClusterWorkspaceReadsItsTenantsNamespaceUnlessToldAnother(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	elsewhere := p.Cluster.Tenant(t)
	p.SetSecret("input", texts{"text": "the tenant's"})
	elsewhere.SetSecret("input", texts{"text": "the platform's"})
	foreign := &v1beta1.KeyReference{Namespace: elsewhere.Namespace, Name: "input", Key: "text"}
	// The status shows no output that is computed from a Secret, so a provisioner records the texts.
	ledger := filepath.Join(t.TempDir(), "ledger")
	module := h.Inline(`
variable "a" {}
variable "b" {}
resource "terraform_data" "texts" {
  triggers_replace = [var.a, var.b]
  provisioner "local-exec" {
    environment = { TEXTS = "${var.a}, ${var.b}" }
    command     = "echo $TEXTS | ` + h.Appender(t, ledger) + `"
  }
}`)
	vars := withVars(v1beta1.Var{Key: "a", SecretKeyRef: keyRef("input", "text")}, v1beta1.Var{Key: "b", SecretKeyRef: foreign})

	ws := p.compose(p.Namespace, "db", module, vars)
	ws.ready()
	h.Contains(t, suite.Content(ledger), "the tenant's, the platform's")
	elsewhere.SetSecret("input", texts{"text": "changed"})
	h.Eventually(t, "the other namespace's change", func() bool { return strings.Contains(suite.Content(ledger), "the tenant's, changed") })

	p.Workspace("db", module, vars)
	p.Phase("db", v1beta1.PhaseBlocked, "another namespace")
}

func TestClusterWorkspaceDependsOnlyOnItsTenantAndScope(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	name := p.Namespace + "-network"
	takesID := withVars(v1beta1.Var{Key: "text", OutputRef: keyRef(name, "id")})

	p.Workspace(name, h.Inline(idModule))
	p.Ready(name)
	app := p.compose(p.Namespace, "app", takesID)
	app.phase(v1beta1.PhasePending, name)

	network := p.compose(p.Namespace, "network")
	id := network.ready()["id"]
	h.Equal(t, "the output that was passed on", app.ready()["text"], id)

	p.compose(p.Cluster.Tenant(t).Namespace, "foreign", takesID).phase(v1beta1.PhasePending, name)

	network.delete()
	network.until("the wait for its dependent", func(ws *cluster.Workspace) bool { return strings.Contains(ws.Status.AtProvider.Message, app.name) })
	app.delete()
	network.gone()
}

func TestDeletingTheClusterWorkspaceCRDDestroysNothing(t *testing.T) {
	p := platform{Tenant: h.New(t, h.Options{}).Tenant(t), t: t}
	p.Create(p.config())
	module, destroyed := recordsDestroy(t)
	p.compose(p.Namespace, "db", module).ready()

	p.Cluster.DeleteCRD(t, "clusterworkspaces.iac.crossplane.io")
	h.Equal(t, "destroyed", destroyed(), false)
}
