package policy

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// A scenario is a policy, a tenant and inputs. newScenario returns a scenario that is allowed.
type scenario struct {
	*spec
	*run.Inputs

	tenant Tenant
	more   []spec
}

func (s *scenario) check() (run.Grants, error) {
	return For(s.tenant, named(append([]spec{*s.spec}, s.more...)...)).Check(s.Inputs)
}

func (s *scenario) annotate(modules string, configs ...string) {
	s.tenant.Annotations = map[string]string{v1beta1.AnnotationAllowedModules: modules}
	for _, c := range configs {
		s.tenant.Annotations[v1beta1.AnnotationAllowedProviderConfigs] = c
	}
}

func (s *scenario) setEnv(name string, granted ...string) {
	s.Inputs.Env, s.spec.Env = []run.Value{{Name: name}}, granted
}

func (s *scenario) selects(op metav1.LabelSelectorOperator, values ...string) {
	s.NamespaceSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "tier", Operator: op, Values: values}}
}

func newScenario() *scenario {
	return &scenario{spec: &spec{Modules: []string{repo + "//rds"}, ProviderConfigs: []string{"default"}}, Inputs: sharedInputs(), tenant: teamA()}
}

func TestCheck(t *testing.T) {
	const code = "spec.allowTenantCode"
	noGrant := badModule("is not allowed in namespace team-a. Add it to spec.modules")
	// Each row is refused after its first change, and allowed after its second.
	for _, row := range []struct {
		promise       string
		breaks, fixes func(*scenario)
		want          refusal
	}{
		{"deny by default", func(s *scenario) { s.Modules = nil }, func(s *scenario) { s.Modules = []string{"**"} }, noGrant},
		{"a bad pattern does not affect the others", func(s *scenario) { s.Modules = []string{"*"} }, func(s *scenario) { s.Modules = append(s.Modules, repo) }, noGrant},
		{"the selector", func(s *scenario) { s.selects("In", "iron") }, func(s *scenario) { s.selects("In", "gold") }, noGrant},
		{"a bad selector", func(s *scenario) { s.selects("NotIn") }, func(s *scenario) { s.selects("NotIn", "iron") }, noGrant},
		{"no tenant", func(s *scenario) { s.tenant = Tenant{}; s.selects("DoesNotExist") }, func(s *scenario) { s.NamespaceSelector.Reset() }, badModule("an empty namespaceSelector")},
		{"the scope", func(s *scenario) { s.WorkspaceScope = v1beta1.ScopeCluster }, func(s *scenario) { s.tenant.Scope = v1beta1.ScopeCluster }, noGrant},
		{"the entrypoint joins the folder", func(s *scenario) { s.Entrypoint = "../vpc" }, func(s *scenario) { s.Source, s.Entrypoint = mustAddress(repo), "./rds/" }, badModule("//vpc?ref=v1.2 is not allowed")},
		{"shared configs", func(s *scenario) { s.Config.Name = "prod-eu" }, func(s *scenario) { s.ProviderConfigs = []string{"prod-*"} }, badConfig("Add prod-eu to spec.providerConfigs")},
		{"own configs", func(s *scenario) { s.ProviderConfigs = nil }, func(s *scenario) { s.Config.Shared = false }, badConfig("the shared config default")},
		{"one grant for module and config", func(s *scenario) {
			s.ProviderConfigs, s.more = nil, []spec{{ProviderConfigs: []string{"*"}}}
		}, func(s *scenario) { s.more[0].Modules = s.Modules }, badConfig("ModulePolicy a, does not allow the shared config")},
		{"one grant for config and code", func(s *scenario) {
			s.Args, s.more = []string{"planArgs"}, []spec{{Modules: s.Modules, AllowTenantCode: true}}
		}, func(s *scenario) { s.Config.Shared = false; s.Source = mustAddress(repo + "//rds") }, badCode("tenant code (planArgs)")},
		{"inline needs no pattern", func(s *scenario) { s.Source, s.Modules = nil, nil }, func(s *scenario) { s.AllowTenantCode = true }, badCode(code)},
		{"inline with no grant", func(s *scenario) { s.Source = nil; s.selects("In", "iron") }, func(s *scenario) { s.AllowTenantCode = true; s.selects("Exists") }, badCode("An inline module counts as tenant code")},
		{"tenant code lifts no pattern", func(s *scenario) { s.AllowTenantCode, s.Modules = true, nil }, func(s *scenario) { s.Source = nil }, noGrant},
		{"TF_VAR_ is free", func(s *scenario) { s.setEnv("AWS_REGION") }, func(s *scenario) { s.setEnv("TF_VAR_a") }, badEnv("env AWS_REGION under a shared config")},
		{"the grant's env", func(s *scenario) { s.setEnv("AWS_REGION", "GOOGLE_*") }, func(s *scenario) { s.setEnv("AWS_REGION", "AWS_*") }, badEnv("spec.env")},
		{"tenant code covers env", func(s *scenario) { s.setEnv("PATH") }, func(s *scenario) { s.AllowTenantCode = true }, badEnv(code)},
		{"a loader must be named", func(s *scenario) { s.setEnv("LD_PRELOAD", "*", "LD_*") }, func(s *scenario) { s.setEnv("LD_PRELOAD", "LD_PRELOAD") }, badEnv("env LD_PRELOAD")},
		{"env with an own config", func(s *scenario) { s.Config.Shared = false; s.setEnv("PATH", "PATH") }, func(s *scenario) { s.setEnv("AWS_REGION") }, badCode("the variable PATH")},

		{"the annotation", func(s *scenario) { s.Modules = nil; s.annotate(" ", "default") }, func(s *scenario) { s.annotate("a/**,b/**\r\n c/** " + repo + ",") }, noGrant},
		{"its default config", func(s *scenario) { s.Modules, s.Config.Name = nil, "prod"; s.annotate("**") }, func(s *scenario) { s.annotate("**", "a, prod") }, badConfig("Add prod to the namespace's annotation " + v1beta1.AnnotationAllowedProviderConfigs)},
		{"its empty configs", func(s *scenario) { s.Modules = nil; s.annotate("**", "") }, func(s *scenario) { s.annotate("**") }, badConfig("the shared config default")},
		{"it has no tenant code", func(s *scenario) { s.Modules, s.Args = nil, []string{"initArgs"}; s.annotate("**") }, func(s *scenario) { s.Args = nil }, badCode(code + " in a ModulePolicy")},
		{"it needs a namespace", func(s *scenario) { s.Modules, s.tenant.Name = nil, ""; s.annotate("**") }, func(s *scenario) { s.tenant.Name = "a" }, badModule("with no namespace")},
		{"its bad pattern is reported", func(s *scenario) { s.Modules = nil; s.annotate("acme/*") }, func(s *scenario) { s.annotate("acme/*, **") }, badModule(`"acme/*" in ` + v1beta1.AnnotationAllowedModules + " grants nothing")},
	} {
		t.Run(row.promise, func(t *testing.T) {
			s := newScenario()
			row.breaks(s)
			_, err := s.check()
			expect(t, err, row.want)
			row.fixes(s)
			_, err = s.check()
			expect(t, err, allowed)
		})
	}
}

func TestCheckReturnsGrants(t *testing.T) {
	s := newScenario()
	s.spec.Providers = []string{}
	s.more = []spec{{Modules: []string{"acme/**"}, ProviderConfigs: []string{"*"}}, {Modules: []string{"**"}}}
	policies := named(*s.spec, s.more[0], s.more[1])
	policies[0].DeletionTimestamp = &metav1.Time{}
	got, err := For(s.tenant, policies).Check(s.Inputs)
	expect(t, err, allowed)
	a := run.Grant{Name: "ModulePolicy a", Modules: s.Modules, Configs: []string{"default"}, Providers: []string{}}
	b := run.Grant{Name: "ModulePolicy b", Modules: []string{"acme/**"}, Configs: []string{"*"}}
	if diff := cmp.Diff(run.Grants{Tenant: "team-a", Root: []run.Grant{a}, Nested: []run.Grant{a, b}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestRefusalsInFull(t *testing.T) {
	s := newScenario()
	s.Modules, s.Source = []string{"git::https://me:hunter2@git.example.com/**?ref=v2.*"}, mustAddress("git::https://me:hunter2@git.example.com/a?ref=v1")
	_, err := s.check()
	expect(t, err, badModule(`The module git::https://git.example.com/a?ref=v1 is not allowed in namespace team-a: the nearest pattern, `+
		`"git::https://...@git.example.com/**?ref=v2.*" in ModulePolicy a, does not allow that ref or version. Add it to spec.modules of a ModulePolicy `+
		`that selects the namespace and allows the Workspace's config, or to the namespace's annotation iac.crossplane.io/allowed-modules.`))

	s = newScenario()
	s.Config.Name, s.Files = "prod", map[string]string{"a.tf": ""}
	_, err = s.check()
	expect(t, err, badConfig("The module "+repo+"//rds?ref=v1.2 is refused in namespace team-a: the nearest grant, ModulePolicy a, does not allow the shared config prod "+
		"or tenant code (files). Add prod to spec.providerConfigs and set spec.allowTenantCode in that policy, or in another that covers the whole Workspace."))
}
