package workspace

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/inputs"
	"github.com/provideriac/provider-iac/internal/policy"
	"github.com/provideriac/provider-iac/internal/run"
)

const kindNamespace = "Namespace"

// anyPolicy stands for all ModulePolicies, since a new one can matter to anybody.
var anyPolicy = inputs.Reference{Kind: v1beta1.ModulePolicyKind}

// gatherGrants finds those of the Workspace's namespace.
func (p *pass) gatherGrants(ctx context.Context) error {
	p.touch(anyPolicy)
	p.touch(inputs.Reference{Kind: kindNamespace, Name: p.id.Namespace})
	namespace := &metav1.PartialObjectMetadata{}
	namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kindNamespace))
	if err := p.cache.Get(ctx, client.ObjectKey{Name: p.id.Namespace}, namespace); err != nil {
		return err
	}
	policies := &v1beta1.ModulePolicyList{}
	if err := p.cache.List(ctx, policies, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	p.grants = policy.For(policy.Tenant{
		Name: namespace.Name, Labels: namespace.Labels, Annotations: namespace.Annotations, Scope: v1beta1.ScopeNamespaced,
	}, policies.Items)
	return nil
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
		f.Withdrawn = refusal(policy.CheckLoads(f.Grants, code.Loads))
	}
	f.Foreign = refusal(p.checkKeeper(&in.Config))
	return nil
}

// checkKeeper keeps a state with the config that made it. Taking it to a shared
// one would be an import, and taking it from one an export.
func (p *pass) checkKeeper(config *run.Config) error {
	r := p.facts.Record
	keeper := r.State.Keeper
	if keeper == "" || keeper == config.ID() || r.State.Summary.Lineage == "" && r.Files == nil {
		return nil
	}
	what := "moving a state from " + strings.Replace(keeper, "/", " ", 1) + " to " + config.Kind + " " + config.Name
	if err := p.requireTenantCode(keeper, what); err != nil {
		return err
	}
	if config.Shared {
		return policy.RequireTenantCode(p.facts.Grants, what)
	}
	return nil
}

// requireTenantCode refuses what is tenant code under a config, if that is shared.
func (p *pass) requireTenantCode(configID, what string) error {
	kind, name, _ := strings.Cut(configID, "/")
	if kind != v1beta1.ClusterProviderConfigKind {
		return nil
	}
	// Inputs with no source are inline, which only such a grant covers.
	grants, _ := p.grants.Check(&run.Inputs{Config: run.Config{Kind: kind, Name: name, Shared: true}})
	grants.Tenant = p.id.Namespace
	return policy.RequireTenantCode(grants, what)
}

// authoriseActions refuses a tenant's imports and exports under a shared config.
func (p *pass) authoriseActions() {
	f := &p.facts
	for i := range f.Actions {
		a := &f.Actions[i]
		var keeper, verb string
		switch {
		case a.Namespace == p.Namespace:
			continue
		case a.Spec.Type == v1beta1.ActionImportState:
			verb = "importing"
		case a.Spec.Type == v1beta1.ActionExportState:
			verb, keeper = "exporting", f.Record.State.Keeper
			if v := f.Record.Version(a.Spec.Version); v != nil {
				keeper = v.Keeper
			}
		default:
			continue
		}
		what := verb + " a state under a ClusterProviderConfig"
		err := p.requireTenantCode(keeper, what)
		if err == nil && f.Inputs != nil && f.Inputs.Config.Shared {
			err = policy.RequireTenantCode(f.Grants, what)
		}
		if err != nil {
			a.Refusal = err.Error() + " Or have an administrator create this action in namespace " + p.Namespace + "."
		}
	}
}

func refusal(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
