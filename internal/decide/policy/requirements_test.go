package policy

import (
	"testing"

	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestCheckRequirements(t *testing.T) {
	type list = []string
	type grants = []run.Grant
	root, every, aws := mustAddress("acme/vpc/aws @ 1.2.3"), list{"**"}, list{"registry.opentofu.org/hashicorp/aws"}
	private, changed := list{"example.com/hashicorp/aws"}, list{"a changed source for provider aws"}
	providers := func(patterns ...string) grants { return grants{{Providers: append(list{}, patterns...)}} }
	for _, row := range []struct {
		promise            string
		requirements       run.Requirements
		refusing, allowing grants
		want               refusal
	}{
		{"no grant", run.Requirements{}, nil, grants{{TenantCode: true}}, badCode("tenant code")},
		{"the resolved version", run.Requirements{Root: root}, grants{{Modules: list{"acme/**?version=2.*"}}}, grants{{Modules: list{"acme/**?version=1.*"}}}, badModule("acme/vpc/aws at version 1.2.3")},
		{"an empty list is not none", run.Requirements{Providers: aws}, providers(), grants{{}}, badProvider(aws[0])},
		{"only bad patterns", run.Requirements{Providers: aws}, providers("aws", "*"), providers("aws", "HashiCorp/*"), badProvider("spec.providers")},
		{"the public registries are one", run.Requirements{Providers: aws}, providers("example.com/*/*"), providers("registry.terraform.io/hashicorp/aws"), badProvider(aws[0])},
		{"no host is public", run.Requirements{Providers: private}, providers("*/*"), providers("Example.com/**"), badProvider(private[0])},
		{"tenant code lifts no list", run.Requirements{Providers: private}, grants{{Providers: aws, TenantCode: true}}, providers("**"), badProvider(private[0])},
		{"state-only providers by name", run.Requirements{StateOnlyProviders: aws}, grants{{}}, providers("hashicorp/aws"), badProvider("only the state names")},
		{"state-only providers as tenant code", run.Requirements{StateOnlyProviders: aws}, grants{{Providers: private, TenantCode: true}}, grants{{TenantCode: true}}, badProvider(aws[0])},
		{"tenant code", run.Requirements{TenantCode: changed}, grants{{}}, grants{{}, {TenantCode: true}}, badCode(changed[0])},
		{
			"one grant for providers and code", run.Requirements{Providers: aws, TenantCode: changed},
			grants{{Providers: aws}, {Providers: private, TenantCode: true}}, grants{{Providers: aws, TenantCode: true}}, badCode("spec.allowTenantCode"),
		},
		{
			"one grant for root and providers", run.Requirements{Root: root, Providers: aws},
			grants{{Modules: every, Providers: private}, {Modules: list{repo}}}, grants{{Modules: every, Providers: private}, {Modules: every}}, badProvider(aws[0]),
		},
	} {
		t.Run(row.promise, func(t *testing.T) {
			expect(t, CheckRequirements(run.Grants{Root: row.refusing, Nested: row.allowing}, row.requirements), row.want)
			expect(t, CheckRequirements(run.Grants{Root: row.allowing}, row.requirements), allowed)
		})
	}
}

func TestNestedModules(t *testing.T) {
	g := granting(repo)
	l := run.Requirements{Root: mustAddress(repo), Modules: []run.NestedModule{{Key: "b"}, {Key: "a.vpc", Address: mustAddress("acme/vpc/aws")}}}
	expect(t, CheckRequirements(g, l), badModule("The nested module a.vpc (acme/vpc/aws) is not allowed in namespace team-a"))
	g.Nested = append(g.Nested, run.Grant{Modules: []string{"acme/**"}})
	expect(t, CheckRequirements(g, l), badModule("The nested module b is not allowed in namespace team-a: no pattern but **"))
	g.Nested = append(g.Nested, run.Grant{Modules: []string{"**"}})
	expect(t, CheckRequirements(g, l), allowed)

	_, err := CheckRoot(g, *mustAddress("acme/vpc/aws"))
	expect(t, err, badModule("The module acme/vpc/aws is not allowed"))
}

func TestRequireTenantCode(t *testing.T) {
	g := run.Grants{Tenant: "team-a", Root: []run.Grant{{}}, Nested: []run.Grant{{TenantCode: true}}}
	expect(t, RequireTenantCode(g, "importing a state"), badCode("Importing a state counts as tenant code, which is not allowed for this Workspace in namespace team-a. Set spec.allowTenantCode"))
	g.Root = append(g.Root, g.Nested...)
	expect(t, RequireTenantCode(g, "importing a state"), allowed)
}
