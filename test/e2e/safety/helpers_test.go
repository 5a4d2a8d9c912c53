package safety

import (
	"slices"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

var (
	manual         = approval(v1beta1.ApprovalManual)
	nonDestructive = approval(v1beta1.ApprovalNonDestructive)

	pause  = h.Annotate("crossplane.io/paused", "true")
	resume = h.Annotate("crossplane.io/paused", "false")

	pollOften = h.Annotate("crossplane.io/poll-interval", "1s")

	// orphaning leaves the resources when the Workspace is deleted.
	orphaning = h.Policies(xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate, xpv2.ManagementActionLateInitialize)

	requireState = h.With(func(p *v1beta1.WorkspaceParameters) { p.RequireExistingState = true })
)

func approval(policy v1beta1.ApprovalPolicy) h.Edit {
	return h.With(func(p *v1beta1.WorkspaceParameters) { p.ApprovalPolicy = policy })
}

func drift(policy v1beta1.DriftPolicy) h.Edit {
	return h.With(func(p *v1beta1.WorkspaceParameters) { p.DriftPolicy = policy })
}

func externalName(name string) h.Edit { return h.Annotate("crossplane.io/external-name", name) }

func engineWorkspace(name string) h.Edit {
	return h.With(func(p *v1beta1.WorkspaceParameters) { p.EngineWorkspace = name })
}

// secretVar sets a variable from the Secret key that has the variable's name.
func secretVar(key, secret string) h.Edit {
	return h.With(func(p *v1beta1.WorkspaceParameters) {
		p.Vars = append(p.Vars, v1beta1.Var{Key: key, SecretKeyRef: &v1beta1.KeyReference{Name: secret, Key: key}})
	})
}

// tokenConfig returns a config that sets TOKEN from a Secret in the tenant's namespace.
func tokenConfig(n *h.Tenant, secret, token string) v1beta1.ProviderConfigSpec {
	n.SetSecret(secret, map[string]string{"token": token})
	return v1beta1.ProviderConfigSpec{Env: []v1beta1.ConfigEnvVar{{Name: "TOKEN", SecretKeyRef: secretKey(n, secret, "token")}}}
}

func secretKey(n *h.Tenant, name, key string) *v1beta1.ConfigKeyReference {
	return &v1beta1.ConfigKeyReference{Namespace: n.Namespace, KeyReference: v1beta1.KeyReference{Name: name, Key: key}}
}

// pending waits for a plan that needs an Approval, and returns its id.
func pending(n *h.Tenant, name string, parts ...string) string {
	return n.Phase(name, v1beta1.PhaseAwaitingApproval, parts...).Status.AtProvider.Plan.ID
}

// pendingOther waits for a held plan other than old, and returns its id. Use it after a change that does not
// raise the Workspace's generation.
func pendingOther(n *h.Tenant, name, old string) string {
	return n.Until(name, "another plan than "+old, func(ws *v1beta1.Workspace) bool {
		return ws.Status.AtProvider.Phase == v1beta1.PhaseAwaitingApproval && ws.Status.AtProvider.Plan.ID != old
	}).Status.AtProvider.Plan.ID
}

// approve lets the pending plan be applied, and waits until it has been.
func approve(n *h.Tenant, name string) { //nolint:unparam // Every helper names its Workspace.
	n.Approve(pending(n, name))
	n.Ready(name)
}

// stillPending requests a new plan, and checks that the same plan is still held.
func stillPending(t *testing.T, n *h.Tenant, name, id string) { //nolint:unparam // Every helper names its Workspace.
	t.Helper()
	at := n.Replan(name).Status.AtProvider
	if at.Plan.ID != id || at.Phase != v1beta1.PhaseAwaitingApproval && at.Phase != v1beta1.PhaseDrifted {
		t.Fatalf("plan %s is no longer held: the Workspace is %s with plan %q: %s", id, at.Phase, at.Plan.ID, at.Message)
	}
}

// approvalIs waits for the state of the Approval that is named after a plan.
func approvalIs(t *testing.T, n *h.Tenant, id string, state v1beta1.ApprovalState) v1beta1.ApprovalStatus {
	t.Helper()
	a := &v1beta1.Approval{}
	h.Eventually(t, "Approval "+id+" to be "+string(state), func() bool { return n.Read(id, a) && a.Status.State == state })
	return a.Status
}

// awaitRun waits for a Run that matches, and returns the first.
func awaitRun(t *testing.T, n *h.Tenant, name, what string, match func(v1beta1.Run) bool) v1beta1.Run {
	t.Helper()
	var runs []v1beta1.Run
	h.Eventually(t, "a Run of "+name+": "+what, func() bool {
		runs = n.Runs(name)
		return slices.ContainsFunc(runs, match)
	})
	return runs[slices.IndexFunc(runs, match)]
}

// finishedRun waits until the Workspace's Run with the given number has ended.
func finishedRun(t *testing.T, n *h.Tenant, name string, number int) v1beta1.Run {
	t.Helper()
	return awaitRun(t, n, name, "its end", func(r v1beta1.Run) bool { return r.Spec.Number == number && r.Status.CompletionTime != nil })
}
