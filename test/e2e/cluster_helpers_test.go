package e2e

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

// idModule is a module whose output "id" tells one state from another.
const idModule = `
variable "text" { default = "" }
resource "terraform_data" "d" { input = var.text }
output "id" { value = terraform_data.d.id }
output "text" { value = terraform_data.d.output }
`

// A platform creates cluster-scoped Workspaces, as Compositions do. It has its own config, which is named after the test's
// namespace. The names of its Workspaces start with that namespace too.
type platform struct {
	*h.Tenant

	t *testing.T
}

func newPlatform(t *testing.T) platform {
	t.Helper()
	p := platform{Tenant: h.Shared(t).Tenant(t), t: t}
	p.Create(p.config())
	return p
}

func (p platform) config() *cluster.ProviderConfig {
	return &cluster.ProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace}}
}

// admins returns the provider's namespace.
func (p platform) admins() *h.Tenant {
	return suite.Admins(p.Tenant)
}

// compose creates a Workspace with the labels of a claim in the namespace tenant. If tenant is empty, the Workspace has no claim.
func (p platform) compose(tenant, claim string, edits ...h.Edit) clusterWorkspace {
	p.t.Helper()
	template := &v1beta1.Workspace{}
	for _, edit := range slices.Concat([]h.Edit{h.Inline(idModule)}, edits) {
		edit(template)
	}
	ws := &cluster.Workspace{ObjectMeta: template.ObjectMeta}
	ws.Name, ws.Spec.ForProvider = p.Namespace+"-"+claim, template.Spec.ForProvider
	ws.Spec.ProviderConfigReference = &xpv2.Reference{Name: p.Namespace}
	if tenant != "" {
		metav1.SetMetaDataLabel(&ws.ObjectMeta, v1beta1.LabelClaimNamespace, tenant)
		metav1.SetMetaDataLabel(&ws.ObjectMeta, v1beta1.LabelClaimName, claim)
		metav1.SetMetaDataLabel(&ws.ObjectMeta, v1beta1.LabelComposite, claim+"-x7k2p")
	}
	p.Create(ws)
	c := clusterWorkspace{t: p.t, kube: p.Cluster.Client, name: ws.Name}
	p.t.Cleanup(c.cleanUp)
	return c
}

// A clusterWorkspace is a test's handle on a cluster-scoped Workspace.
type clusterWorkspace struct {
	t    *testing.T
	kube client.Client
	name string
}

// cleanUp pauses the Workspace, so that it does not slow down other tests. If the test failed, it logs the status first.
func (c clusterWorkspace) cleanUp() {
	ctx, ws := context.Background(), &cluster.Workspace{}
	if c.kube.Get(ctx, client.ObjectKey{Name: c.name}, ws) != nil {
		return
	}
	if c.t.Failed() {
		status, _ := yaml.Marshal(ws.Status)
		c.t.Logf("Workspace %s:\n%s", c.name, status)
	}
	before := client.MergeFrom(ws.DeepCopy())
	metav1.SetMetaDataAnnotation(&ws.ObjectMeta, "crossplane.io/paused", "true")
	_ = c.kube.Patch(ctx, ws, before)
}

func (c clusterWorkspace) get() *cluster.Workspace {
	c.t.Helper()
	ws := &cluster.Workspace{}
	h.Must(c.t, c.kube.Get(c.t.Context(), client.ObjectKey{Name: c.name}, ws))
	return ws
}

func (c clusterWorkspace) edit(edit func(*cluster.Workspace)) {
	c.t.Helper()
	ws := c.get()
	before := client.MergeFrom(ws.DeepCopy())
	edit(ws)
	h.Must(c.t, c.kube.Patch(c.t.Context(), ws, before))
}

func (c clusterWorkspace) annotate(key, value string) {
	c.t.Helper()
	c.edit(func(ws *cluster.Workspace) { metav1.SetMetaDataAnnotation(&ws.ObjectMeta, key, value) })
}

func (c clusterWorkspace) setText(text string) {
	c.t.Helper()
	c.edit(func(ws *cluster.Workspace) { ws.Spec.ForProvider.Vars = []v1beta1.Var{{Key: "text", Value: &text}} })
}

func (c clusterWorkspace) until(what string, check func(*cluster.Workspace) bool) *cluster.Workspace {
	c.t.Helper()
	var ws *cluster.Workspace
	h.Eventually(c.t, "Workspace "+c.name+": "+what, func() bool {
		ws = c.get()
		return ws.Status.ObservedGeneration == ws.Generation && check(ws)
	})
	return ws
}

// phase waits until the Workspace is in a phase, with a message that contains every part.
func (c clusterWorkspace) phase(phase v1beta1.Phase, parts ...string) *cluster.Workspace {
	c.t.Helper()
	return c.until(string(phase)+" "+strings.Join(parts, ", "), func(ws *cluster.Workspace) bool {
		at := ws.Status.AtProvider
		return at.Phase == phase && suite.ContainsAll(at.Message, parts...)
	})
}

// ready waits for Ready, and returns the outputs.
func (c clusterWorkspace) ready() texts {
	c.t.Helper()
	ws := c.until("Ready", func(ws *cluster.Workspace) bool {
		return ws.Status.AtProvider.Phase == v1beta1.PhaseReady && ws.GetCondition(xpv2.TypeReady).Status == corev1.ConditionTrue
	})
	return outputsOf(&v1beta1.Workspace{Status: ws.Status})
}

// replan requests a plan, and waits until it has finished.
func (c clusterWorkspace) replan() *cluster.Workspace {
	c.t.Helper()
	token := rand.Text()
	c.annotate("crossplane.io/reconcile-requested-at", token)
	return c.until("the requested plan", func(ws *cluster.Workspace) bool {
		return ws.Status.LastHandledReconcileAt == token && ws.Status.AtProvider.Phase != v1beta1.PhasePlanning
	})
}

func (c clusterWorkspace) delete() {
	c.t.Helper()
	h.Must(c.t, c.kube.Delete(c.t.Context(), c.get()))
}

func (c clusterWorkspace) gone() {
	c.t.Helper()
	h.Eventually(c.t, "Workspace "+c.name+" to go", func() bool {
		err := c.kube.Get(c.t.Context(), client.ObjectKey{Name: c.name}, &cluster.Workspace{})
		h.Must(c.t, client.IgnoreNotFound(err))
		return err != nil
	})
}

// act creates an action in a namespace, and checks its result.
func (c clusterWorkspace) act(from *h.Tenant, spec v1beta1.WorkspaceActionSpec, want v1beta1.ActionResult, parts ...string) {
	c.t.Helper()
	spec.WorkspaceRef.Scope = v1beta1.ScopeCluster
	got := from.Act(c.name, spec)
	if got.Result != want {
		c.t.Fatalf("%s from %s: %s, want %s: %s", spec.Type, from.Namespace, got.Result, want, got.Message)
	}
	h.Contains(c.t, got.Message, parts...)
}

// runIn waits until the Workspace's last Run exists in a namespace and has ended.
func (c clusterWorkspace) runIn(n *h.Tenant) *v1beta1.Run {
	c.t.Helper()
	return lastRun(c.t, n, &v1beta1.Workspace{Status: c.get().Status})
}

func manual() h.Edit { return h.With(func(p *params) { p.ApprovalPolicy = v1beta1.ApprovalManual }) }
