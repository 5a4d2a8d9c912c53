package e2e

import (
	"compress/gzip"
	"io"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

func TestClusterWorkspaceIsApprovedByItsTenantOrAnAdministrator(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	ws := p.compose(p.Namespace, "db", manual())
	plan := ws.phase(v1beta1.PhaseAwaitingApproval, "-n "+p.Namespace).Status.AtProvider.Plan.ID
	state := func(n *h.Tenant, want v1beta1.ApprovalState) *v1beta1.Approval {
		a := &v1beta1.Approval{}
		h.Eventually(t, "the Approval to be "+string(want), func() bool { return n.Read(plan, a) && a.Status.State == want })
		return a
	}

	neighbour := p.Cluster.Tenant(t)
	neighbour.Approve(plan)
	state(neighbour, v1beta1.ApprovalUnmatched)
	h.Equal(t, "the phase", ws.replan().Status.AtProvider.Phase, v1beta1.PhaseAwaitingApproval)

	p.Approve(plan)
	ws.ready()
	h.Equal(t, "what was approved", state(p.Tenant, v1beta1.ApprovalUsed).Status.Workspace, ws.name)
	state(neighbour, v1beta1.ApprovalUnmatched)

	ws.setText("edited")
	p.admins().Approve(ws.phase(v1beta1.PhaseAwaitingApproval).Status.AtProvider.Plan.ID)
	h.Equal(t, "the text", ws.ready()["text"], "edited")
}

func TestClusterWorkspacesStateIsTheAdministrators(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	ws := p.compose(p.Namespace, "db")
	id := ws.ready()["id"]

	export := v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionExportState, SecretName: ws.name}
	load := v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionImportState, SecretName: ws.name}
	for _, spec := range []v1beta1.WorkspaceActionSpec{
		export, load, {Type: v1beta1.ActionRestoreState, Version: 1}, {Type: v1beta1.ActionForceUnlock, LockID: "any"},
	} {
		ws.act(p.Tenant, spec, v1beta1.ActionFailed, "administrator", p.admins().Namespace)
	}
	h.Equal(t, "the tenant's Secret", p.Secret(ws.name), nil)
	ws.act(p.admins(), export, v1beta1.ActionSucceeded)
	exported, err := gzip.NewReader(strings.NewReader(p.admins().Secret(ws.name)["tfstate"]))
	h.Must(t, err)
	state, err := io.ReadAll(exported)
	h.Must(t, err)
	h.Contains(t, string(state), id)
	ws.act(p.admins(), load, v1beta1.ActionSucceeded)

	ws.act(p.Tenant, v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionReplace, Addresses: []string{"terraform_data.d"}}, v1beta1.ActionSucceeded)
	ws.until("a new resource", func(*cluster.Workspace) bool { return ws.ready()["id"] != id })
}

func TestClusterWorkspaceIsSteeredByItsTenant(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	ws := p.compose(p.Namespace, "db")
	ws.ready()
	pause, resume := v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionPause}, v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionResume}
	paused := func() bool { return ws.get().Annotations["crossplane.io/paused"] == "true" }

	// A neighbour is not even told that the Workspace exists.
	neighbour := p.Cluster.Tenant(t)
	foreign := &v1beta1.WorkspaceAction{ObjectMeta: neighbour.Meta("pause"), Spec: pause}
	foreign.Spec.WorkspaceRef = v1beta1.ActionTarget{Name: ws.name, Scope: v1beta1.ScopeCluster}
	neighbour.Create(foreign)
	h.Eventually(t, "the neighbour's answer", func() bool { return neighbour.Read("pause", foreign) && foreign.Status.Message != "" })
	h.Contains(t, foreign.Status.Message, "to exist")

	// An action with no scope finds the cluster-scoped Workspace, because no namespaced Workspace has that name.
	h.Equal(t, "Replan", p.Act(ws.name, v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionReplan}).Result, v1beta1.ActionSucceeded)
	if ws.get().Status.LastHandledReconcileAt == "" {
		t.Error("no plan was requested")
	}
	h.Equal(t, "paused by a neighbour", paused(), false)

	ws.act(p.Tenant, pause, v1beta1.ActionSucceeded)
	h.Equal(t, "paused", paused(), true)
	ws.setText("edited")
	ws.act(p.Tenant, resume, v1beta1.ActionSucceeded)
	h.Equal(t, "the text", ws.ready()["text"], "edited")

	for name, hold := range map[string]func(){
		"an administrator's action": func() { ws.act(p.admins(), pause, v1beta1.ActionSucceeded) },
		"the annotation":            func() { ws.annotate("crossplane.io/paused", "true") },
		"an administrator's action, after the tenant's": func() {
			ws.act(p.Tenant, pause, v1beta1.ActionSucceeded)
			ws.act(p.admins(), pause, v1beta1.ActionSucceeded)
		},
	} {
		t.Log("paused by", name)
		hold()
		ws.until("the pause", func(ws *cluster.Workspace) bool { return ws.GetCondition("Synced").Reason == "ReconcilePaused" })
		ws.act(p.Tenant, pause, v1beta1.ActionSucceeded)
		ws.act(p.Tenant, resume, v1beta1.ActionFailed, "administrator")
		h.Equal(t, "paused", paused(), true)
		ws.act(p.admins(), resume, v1beta1.ActionSucceeded)
		ws.until("the end of the pause", func(ws *cluster.Workspace) bool { return ws.GetCondition("Synced").Reason != "ReconcilePaused" })
	}
}

func TestClusterWorkspacesGrants(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	stranger := p.Cluster.Stranger(t)
	git := origin.NewGit(t)
	git.Commit(texts{"main.tf": idModule})
	module := h.Remote("git::" + git.URL())
	// Each grant covers only this test's module, so that it does not affect other tests.
	grant := func(name string, scope v1beta1.WorkspaceScope, selector metav1.LabelSelector) {
		p.Create(&v1beta1.ModulePolicy{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace + "-" + name}, Spec: v1beta1.ModulePolicySpec{
			NamespaceSelector: selector, WorkspaceScope: scope, Modules: []string{"git::" + git.URL()}, ProviderConfigs: []string{p.Namespace},
		}})
	}
	theStranger := metav1.LabelSelector{MatchLabels: texts{"kubernetes.io/metadata.name": stranger.Namespace}}
	config := p.SharedConfig(v1beta1.ProviderConfigSpec{})

	// A Workspace with no tenant needs a policy with an empty selector. The test cluster's own policy has a
	// selector, so it does not count.
	unclaimed := p.compose("", "unclaimed", module)
	unclaimed.phase(v1beta1.PhaseBlocked, "namespaceSelector")
	p.compose(p.Namespace+"-absent", "absent", module).phase(v1beta1.PhaseBlocked)
	claimed := p.compose(stranger.Namespace, "db", module)
	claimed.phase(v1beta1.PhaseBlocked, stranger.Namespace, git.Host())
	h.Equal(t, "fetches with no grant", git.Fetches(), 0)

	grant("claims", v1beta1.ScopeCluster, theStranger)
	claimed.ready()
	stranger.Workspace("db", module, config)
	stranger.Phase("db", v1beta1.PhaseBlocked, stranger.Namespace)

	grant("namespaced", v1beta1.ScopeNamespaced, metav1.LabelSelector{})
	stranger.Ready("db")
	p.compose("", "unclaimed-later", module).phase(v1beta1.PhaseBlocked)

	grant("all", "", metav1.LabelSelector{})
	unclaimed.ready()
	h.Equal(t, "the tenant", unclaimed.get().Status.AtProvider.Tenant, &v1beta1.Tenant{})
	unclaimed.runIn(p.admins())

	// The provider also records that a Workspace has no tenant, so a label added later does not give it one.
	unclaimed.edit(func(ws *cluster.Workspace) { ws.Labels = texts{v1beta1.LabelClaimNamespace: p.Namespace} })
	unclaimed.setText("labelled")
	unclaimed.ready()
	h.Equal(t, "the tenant", unclaimed.get().Status.AtProvider.Tenant, &v1beta1.Tenant{})
	h.Equal(t, "Runs in the namespace of the label", len(p.Runs(unclaimed.name)), 0)
}
