package workspace

import (
	"context"
	"strings"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/controller/policies"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const kindNamespace = "Namespace"

// anyPolicy stands for all ModulePolicies, since a new one can matter to anybody.
var anyPolicy = inputs.Reference{Kind: v1beta1.ModulePolicyKind}

// gatherGrants finds those of the Workspace's tenant.
func (p *pass) gatherGrants(ctx context.Context) error {
	p.touch(anyPolicy)
	p.touch(inputs.Reference{Kind: kindNamespace, Name: p.tenant.Namespace})
	tenant, all, err := policies.Gather(ctx, p.cache, p.tenant.Namespace)
	tenant.Scope = scope.Of(p.id.Namespace)
	p.grants = policy.For(tenant, all)
	return err
}

// authorise holds the inputs, the code last planned and the state against the grants.
func (p *pass) authorise(in *run.Inputs) error {
	f := &p.facts
	var err error
	if f.Grants, err = p.grants.Check(in); f.Deleting && !f.PresentCode {
		return nil // What was applied can always be destroyed.
	} else if err != nil {
		return err
	}
	if code := f.Record.Code; code != nil {
		f.Withdrawn = refusal(policy.CheckRequirements(f.Grants, code.Requirements))
	}
	f.Foreign = refusal(p.checkKeeper(&in.Config))
	return nil
}

// checkKeeper keeps a state with the config that made it.
func (p *pass) checkKeeper(config *run.Config) error {
	r := p.facts.Record
	if r.State.Summary.Lineage == "" && r.Files == nil && lifecycle.Empty(r) {
		return nil
	}
	err := p.checkMove(r.State.OwningConfig, config)
	switch {
	case err == nil:
		return nil
	case lifecycle.Empty(r):
		return run.Refusedf(reason.ConfigMismatch, "%s It is safer to delete this Workspace, which has no resources, and create it again.", err)
	}
	return run.Refusedf(reason.ConfigMismatch, "%s It is safer to undo the change, or to have an administrator export the state and import it again, with actions in namespace %s.", err, p.Namespace)
}

// checkMove takes it for an import to bring a state to a shared config, and for an
// export to take it from one.
func (p *pass) checkMove(keeper string, to *run.Config) error {
	if keeper == "" || keeper == to.ID() {
		return nil
	}
	what := "moving a state from " + strings.Replace(keeper, "/", " ", 1) + " to " + to.Kind + " " + to.Name
	if err := p.requireTenantCode(keeper, what); err != nil || !to.Shared {
		return err
	}
	return policy.RequireTenantCode(p.facts.Grants, what)
}

// requireTenantCode refuses what is tenant code under a config, if that is shared.
func (p *pass) requireTenantCode(configID, what string) error {
	kind, name, _ := strings.Cut(configID, "/")
	if !scope.Shared(kind) {
		return nil
	}
	// Inputs with no source are inline, which only such a grant covers.
	grants, _ := p.grants.Check(&run.Inputs{Config: run.Config{Kind: kind, Name: name, Shared: true}})
	return policy.RequireTenantCode(grants, what)
}

// authoriseActions marks those of a tenant's that no grant allows.
func (p *pass) authoriseActions() {
	for i := range p.facts.Actions {
		a := &p.facts.Actions[i]
		if err := p.checkAction(&a.Spec); err != nil && a.Namespace != p.Namespace {
			a.Refusal = err.Error() + " An administrator can create this action in namespace " + p.Namespace + "."
		}
	}
}

// checkAction keeps states from passing into or out of a shared config's hands.
func (p *pass) checkAction(spec *v1beta1.WorkspaceActionSpec) error {
	f := &p.facts
	keeper, what := f.Record.State.OwningConfig, "importing a state under a shared config"
	if v := f.Record.Version(spec.Version); v != nil {
		keeper = v.OwningConfig
	}
	switch {
	case p.id.Namespace == "" && !lifecycle.Plans(spec.Type):
		return run.Refusedf(reason.ActionNotAllowed, "The state of a cluster-scoped Workspace is for administrators alone.")
	case spec.Type == v1beta1.ActionRestoreState && f.Inputs != nil:
		return p.checkMove(keeper, &f.Inputs.Config)
	case spec.Type == v1beta1.ActionExportState:
		what = "exporting a state under a shared config"
		if err := p.requireTenantCode(keeper, what); err != nil {
			return err
		}
	case spec.Type != v1beta1.ActionImportState:
		return nil
	}
	if f.Inputs == nil || !f.Inputs.Config.Shared {
		return nil
	}
	return policy.RequireTenantCode(f.Grants, what)
}

func refusal(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
