package harness

import (
	"crypto/rand"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// An Edit changes a Workspace.
type Edit func(*v1beta1.Workspace)

// With edits forProvider.
func With(edit func(*v1beta1.WorkspaceParameters)) Edit {
	return func(ws *v1beta1.Workspace) { edit(&ws.Spec.ForProvider) }
}

// Inline sets an inline module.
func Inline(module string) Edit {
	return With(func(p *v1beta1.WorkspaceParameters) { p.Source, p.Module = v1beta1.ModuleSourceInline, module })
}

// Remote sets a remote module.
func Remote(address string) Edit {
	return With(func(p *v1beta1.WorkspaceParameters) { p.Source, p.Module = v1beta1.ModuleSourceRemote, address })
}

// Engine names the engine.
func Engine(name v1beta1.EngineName) Edit {
	return With(func(p *v1beta1.WorkspaceParameters) { p.Engine = &v1beta1.Engine{Name: name} })
}

// Var sets a variable, and replaces any variable of that name.
func Var(key, value string) Edit {
	return With(func(p *v1beta1.WorkspaceParameters) {
		for i := range p.Vars {
			if p.Vars[i].Key == key {
				p.Vars[i] = v1beta1.Var{Key: key, Value: &value}
				return
			}
		}
		p.Vars = append(p.Vars, v1beta1.Var{Key: key, Value: &value})
	})
}

// Annotate sets an annotation.
func Annotate(key, value string) Edit {
	return func(ws *v1beta1.Workspace) { meta.AddAnnotations(ws, map[string]string{key: value}) }
}

// UseConfig names the config.
func UseConfig(kind, name string) Edit {
	return func(ws *v1beta1.Workspace) {
		ws.Spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: kind, Name: name}
	}
}

// Policies sets the management policies.
func Policies(actions ...xpv2.ManagementAction) Edit {
	return func(ws *v1beta1.Workspace) { ws.Spec.ManagementPolicies = actions }
}

// WriteSecret names the connection Secret.
func WriteSecret(name string) Edit {
	return func(ws *v1beta1.Workspace) {
		ws.Spec.WriteConnectionSecretToReference = &xpv2.LocalSecretReference{Name: name}
	}
}

// Workspace creates a Workspace.
func (n *Tenant) Workspace(name string, edits ...Edit) {
	n.t.Helper()
	ws := &v1beta1.Workspace{ObjectMeta: n.Meta(name)}
	for _, edit := range edits {
		edit(ws)
	}
	n.Create(ws)
}

// Get returns a Workspace.
func (n *Tenant) Get(name string) *v1beta1.Workspace {
	n.t.Helper()
	ws := &v1beta1.Workspace{}
	if !n.Read(name, ws) {
		n.t.Fatalf("Workspace %s does not exist", name)
	}
	return ws
}

// Edit changes a Workspace.
func (n *Tenant) Edit(name string, edits ...Edit) {
	n.t.Helper()
	ws := n.Get(name)
	before := client.MergeFrom(ws.DeepCopy())
	for _, edit := range edits {
		edit(ws)
	}
	Must(n.t, n.Cluster.Client.Patch(n.t.Context(), ws, before))
}

// Until waits until the status describes the Workspace's current generation, and check passes.
func (n *Tenant) Until(name, what string, check func(*v1beta1.Workspace) bool) *v1beta1.Workspace {
	n.t.Helper()
	var ws *v1beta1.Workspace
	Eventually(n.t, "Workspace "+name+": "+what, func() bool {
		ws = n.Get(name)
		return ws.Status.ObservedGeneration == ws.Generation && check(ws)
	})
	return ws
}

// Phase waits for a phase whose message has every part.
func (n *Tenant) Phase(name string, phase v1beta1.Phase, parts ...string) *v1beta1.Workspace {
	n.t.Helper()
	return n.Until(name, string(phase)+" "+strings.Join(parts, ", "), func(ws *v1beta1.Workspace) bool {
		at := ws.Status.AtProvider
		for _, part := range parts {
			if !strings.Contains(at.Message, part) {
				return false
			}
		}
		return at.Phase == phase
	})
}

// Ready waits until the Workspace is Ready and Synced with nothing to do.
func (n *Tenant) Ready(name string) *v1beta1.Workspace {
	n.t.Helper()
	return n.Until(name, "Ready", func(ws *v1beta1.Workspace) bool {
		return ws.Status.AtProvider.Phase == v1beta1.PhaseReady && Is(ws, xpv2.TypeReady) && Is(ws, xpv2.TypeSynced)
	})
}

// OutputIs waits until the Workspace is Ready with a value for an output.
func (n *Tenant) OutputIs(name, output, want string) *v1beta1.Workspace {
	n.t.Helper()
	return n.Until(name, "output "+output+" = "+want, func(ws *v1beta1.Workspace) bool {
		return ws.Status.AtProvider.Phase == v1beta1.PhaseReady && Output(ws, output) == want
	})
}

// Replan requests a plan, and waits until it has finished.
func (n *Tenant) Replan(name string) *v1beta1.Workspace {
	n.t.Helper()
	token := rand.Text()
	n.Edit(name, Annotate("crossplane.io/reconcile-requested-at", token))
	return n.Until(name, "the requested plan", func(ws *v1beta1.Workspace) bool {
		return ws.Status.LastHandledReconcileAt == token && ws.Status.AtProvider.Phase != v1beta1.PhasePlanning
	})
}

// Delete asks for a Workspace to be deleted.
func (n *Tenant) Delete(name string) {
	n.t.Helper()
	Must(n.t, n.Cluster.Client.Delete(n.t.Context(), &v1beta1.Workspace{ObjectMeta: n.Meta(name)}))
}

// Gone waits until a Workspace no longer exists.
func (n *Tenant) Gone(name string) {
	n.t.Helper()
	Eventually(n.t, "Workspace "+name+" to go", func() bool { return !n.Read(name, &v1beta1.Workspace{}) })
}

// Is reports whether a condition is True.
func Is(ws *v1beta1.Workspace, condition xpv2.ConditionType) bool {
	return ws.GetCondition(condition).Status == corev1.ConditionTrue
}

// Output returns an output from the status: a string without quotes, anything else as JSON.
func Output(ws *v1beta1.Workspace, name string) string {
	return run.Output{Value: ws.Status.AtProvider.Outputs[name].Raw}.Text()
}
