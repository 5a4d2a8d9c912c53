package tenancy

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// switches are the ways to turn the grant of a module on and off.
var grantSwitches = map[string]func(t *testing.T, n *h.Tenant, module string, on bool){
	"a policy's modules": func(t *testing.T, n *h.Tenant, module string, on bool) {
		grant(t, n, "switch", allowing(either(on, module, module+".old.zip")))
	},
	"a policy's configs": func(t *testing.T, n *h.Tenant, module string, on bool) {
		grant(t, n, "switch", policySpec{Modules: []string{module}, ProviderConfigs: []string{either(on, "def*", "other")}})
	},
	"a policy's scope": func(t *testing.T, n *h.Tenant, module string, on bool) {
		spec := allowing(module)
		spec.WorkspaceScope = either(on, v1beta1.ScopeNamespaced, v1beta1.ScopeCluster)
		grant(t, n, "switch", spec)
	},
	"a label that a policy selects": func(t *testing.T, n *h.Tenant, module string, on bool) {
		spec := allowing(module)
		spec.NamespaceSelector.MatchLabels = texts{"tier": "gold"}
		grant(t, n, "switch", spec)
		setNamespaceMetadata(t, n, "labels", "tier", either(on, "gold", "silver"))
	},
	"the annotation of modules": func(t *testing.T, n *h.Tenant, module string, on bool) {
		setNamespaceMetadata(t, n, "annotations", v1beta1.AnnotationAllowedModules, either(on, "acme/**, "+module, "acme/**"))
	},
	"the annotation of configs": func(t *testing.T, n *h.Tenant, module string, on bool) {
		setNamespaceMetadata(t, n, "annotations", v1beta1.AnnotationAllowedProviderConfigs, either(on, "other, default", "other"))
		setNamespaceMetadata(t, n, "annotations", v1beta1.AnnotationAllowedModules, module)
	},
}

func either[T ~string](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// The nested module is two calls deep, and its callers come from another grant.
func TestAChangeOfGrantAloneDecidesForRootAndNestedModules(t *testing.T) {
	t.Parallel()
	for name, turn := range grantSwitches {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := h.Shared(t).Stranger(t)
			web, module := publish(t, suite.Says("hello"))
			_, middle := publish(t, moduleCalling(module))
			_, top := publish(t, moduleCalling(middle))
			grant(t, n, "callers", allowing(top, middle))
			bothRefused := func() {
				refused(t, n, "root", "The module "+module)
				refused(t, n, "nested", "nested module m.m ("+module+")")
			}

			turn(t, n, module, false)
			n.Workspace("root", remote(module))
			n.Workspace("nested", remote(top))
			bothRefused()
			h.Equal(t, "requests for the refused module", web.Requests(), 0)
			h.Equal(t, "Runs of the refused root", len(n.Runs("root")), 0)

			turn(t, n, module, true)
			n.OutputIs("root", "says", "hello")
			n.OutputIs("nested", "says", "hello")
			h.Equal(t, "the trigger, which is no retry", awaitRunEnd(t, n, "nested", v1beta1.RunApply).Spec.Trigger, lifecycle.TriggerGrants)

			turn(t, n, module, false)
			bothRefused()
		})
	}
}

func TestNothingRunsByDefaultOrOnAnotherNamespacesGrant(t *testing.T) {
	t.Parallel()
	n, other := h.Shared(t).Stranger(t), h.Shared(t).Stranger(t)
	web, module := publish(t, suite.Says("hello"))
	setNamespaceMetadata(t, other, "annotations", v1beta1.AnnotationAllowedModules, "**")
	grant(t, other, "all", withTenantCode(allowing("**")))

	n.Workspace("shared", h.Remote(module))
	n.Workspace("own", h.Remote(module), n.Config("own", configSpec{}))
	n.Workspace("inline", h.Inline(suite.Says("hello")))
	for _, name := range []string{"shared", "own"} {
		refused(t, n, name, module, "spec.modules", v1beta1.AnnotationAllowedModules)
	}
	refused(t, n, "inline", "inline module", "spec.allowTenantCode")
	h.Equal(t, "requests, polls included", web.Requests(), 0)

	suite.Destroy(n, "shared")
}

func TestTheAnnotationsGrantNoTenantCodeAndByDefaultOneConfig(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	web, module := publish(t, suite.Says("hello"))
	setNamespaceMetadata(t, n, "annotations", v1beta1.AnnotationAllowedModules, "**")
	n.Workspace("config", remote(module), n.SharedConfig(configSpec{}))
	n.Workspace("files", remote(module), suite.WithFiles(texts{"more.tf": ""}))
	refused(t, n, "config", "Add "+n.Namespace+" to the namespace's annotation "+v1beta1.AnnotationAllowedProviderConfigs)
	refused(t, n, "files", "tenant code (files)")
	h.Equal(t, "requests", web.Requests(), 0)
}

func TestOneGrantMustCoverModuleConfigEnvAndCode(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	web, module := publish(t, suite.Says("hello"))
	grant(t, n, "all-else", policySpec{Modules: []string{"acme/**"}, ProviderConfigs: []string{"*"}, Env: []string{"*"}, AllowTenantCode: true})
	spec := policySpec{Modules: []string{module}}
	grant(t, n, "module", spec)
	n.Workspace("db", remote(module), withEnv("REGION", "north"))
	refused(t, n, "db", "ModulePolicy "+n.Namespace+"-module", "the shared config default or env REGION", "spec.providerConfigs")

	spec.ProviderConfigs = []string{"default"}
	grant(t, n, "module", spec)
	refused(t, n, "db", "does not allow env REGION", "spec.env")

	n.Edit("db", suite.WithFiles(texts{"more.tf": ""}))
	refused(t, n, "db", "does not allow tenant code (files)")
	h.Equal(t, "requests", web.Requests(), 0)

	grant(t, n, "module", withTenantCode(spec))
	n.OutputIs("db", "says", "hello")
}

func TestABadPatternIsReportedAndGrantsNothing(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	web, module := publish(t, suite.Says("hello"))
	bad := strings.Replace(module, "://", "://robot:pasted-password@", 1) + "?id=*"
	ready := grant(t, n, "typo", allowing(bad)).Status.GetCondition(xpv2.TypeReady)
	h.Equal(t, "Ready", ready.Status, corev1.ConditionFalse)
	h.Contains(t, ready.Message, web.Host(), "in spec.modules grants nothing")
	suite.Lacks(t, "the policy's status", ready.Message, "pasted-password")

	// A namespace has no conditions, so the Workspace's message reports the bad pattern.
	setNamespaceMetadata(t, n, "annotations", v1beta1.AnnotationAllowedModules, bad)
	n.Workspace("db", remote(module))
	refused(t, n, "db", "in "+v1beta1.AnnotationAllowedModules+" grants nothing")
	h.Equal(t, "requests", web.Requests(), 0)

	grant(t, n, "typo", allowing(bad, module))
	n.OutputIs("db", "says", "hello")
	h.Equal(t, "Ready once mended", grant(t, n, "typo", allowing(module)).Status.GetCondition(xpv2.TypeReady).Status, corev1.ConditionTrue)
}

// The grant allows no config, so nothing is ever fetched. The wording of the refusal shows whether the module's address matched.
func TestSpellingsOfOneAddressGetOneVerdict(t *testing.T) {
	t.Parallel()
	const matches, noMatch, otherFolder, otherRef = "does not allow the shared config", ". Add it to spec.modules", "does not allow that folder", "does not allow that ref"
	n := h.Shared(t).Stranger(t)
	grant(t, n, "modules", policySpec{Modules: []string{
		"git::https://git.example.test/platform/modules.git//rds?ref=v1.*", "git::https://git.example.test/flat/*", "git::https://git.example.test/deep/**",
	}})
	for i, row := range []struct{ address, entrypoint, verdict string }{
		{"git::https://git.example.test/platform/modules.git//rds?ref=v1.2", "", matches},
		{"git@git.example.test:platform/modules.git//rds?ref=v1.2", "", matches},
		{"git::ssh://git@git.example.test:22/platform/modules//rds?ref=v1.2", "", matches},
		{"git::https://GIT.Example.test:443/platform/modules//rds/?ref=v1.2", "", matches},
		{"git::https://git.example.test/other/../platform/modules.git/?ref=v1.2", "rds", matches},
		{"git::https://git.example.test/platform/modules.git//iam?ref=v1.2", "../rds", matches},
		{"git::https://git.example.test/platform/modules.git//rds?ref=v1.2", "../iam", otherFolder},
		{"git::https://git.example.test/platform/modules.git//rds/../iam?ref=v1.2", "", otherFolder},
		{"git::https://git.example.test/platform/modules.git?ref=v1.2", "", otherFolder},
		{"git::https://git.example.test/platform/modules.git//rds?ref=main", "", otherRef},
		{"git::https://git.example.test/platform/modules.git//rds", "", otherRef},
		{"git::https://git.example.test.other.test/platform/modules.git//rds?ref=v1.2", "", noMatch},
		{"git::https://git.example.test/flat/a.git//any/folder?ref=any", "", matches},
		{"git::https://git.example.test/flat/a/b.git", "", noMatch},
		{"git::https://git.example.test/deep/a/b.git", "", matches},
		{"git::https://git.example.test/deep/../secret/b.git", "", noMatch},
		{"git::https://git.example.test/deep/%2e%2e/secret/b.git", "", noMatch},
	} {
		name := fmt.Sprint("spelling-", i)
		n.Workspace(name, remote(row.address), h.With(func(p *params) { p.Entrypoint = row.entrypoint }))
		h.Contains(t, row.address+": "+n.Phase(name, v1beta1.PhaseBlocked).Status.AtProvider.Message, row.verdict)
	}
}

func TestWhatIsMatchedIsWhatIsFetched(t *testing.T) {
	t.Parallel()
	n, repo := h.Shared(t).Stranger(t), origin.NewGit(t)
	repo.Commit(texts{"rds/main.tf": suite.Says("allowed"), "iam/main.tf": suite.Says("another folder")})
	repo.Sibling("private").Commit(texts{"rds/main.tf": suite.Says("another repository")})
	grant(t, n, "rds", allowing("git::"+repo.URL()+"//rds"))

	n.Workspace("db", remote("git::"+repo.URL()+"/../private.git//rds"))
	refused(t, n, "db", repo.Host()+"/private.git//rds")
	h.Equal(t, "requests", repo.Requests(), 0)

	n.Edit("db", remote("git::http://"+repo.Host()+"/private.git/../modules.git"), h.With(func(p *params) { p.Entrypoint = "iam/../rds" }))
	n.OutputIs("db", "says", "allowed")
}

func TestARegistryModuleIsHeldToTheGrantsVersions(t *testing.T) {
	t.Parallel()
	n, registry := h.Shared(t).Stranger(t), origin.NewRegistry(t)
	registry.RequireToken("the-registry-token")
	web, download := publish(t, suite.Says("two"))
	registry.PublishAt("acme/db/any", "2.0.0", download)
	module := registry.Publish("acme/db/any", "1.4.0", texts{"main.tf": suite.Says("one")})
	grant(t, n, "db", allowing(module+"?version=1.*"))
	version := func(constraint string) h.Edit { return h.With(func(p *params) { p.ModuleVersion = constraint }) }

	n.Workspace("db", remote(module), version("2.0.0"), n.SharedConfig(configSpec{
		Credentials:  credentialFile(n, ".tofurc", registry.CLIConfig()),
		Repositories: []v1beta1.Repository{repository(n, "http://"+origin.RegistryHost+"/acme", texts{"token": "the-registry-token"})},
	}))
	refused(t, n, "db", "at version 2.0.0")
	h.Equal(t, "requests to the registry", registry.Requests(), 0)

	n.Edit("db", version(">= 1.0"))
	refused(t, n, "db", "at version 2.0.0")
	h.Equal(t, "downloads of the refused version", web.Requests(), 0)

	n.Edit("db", version("~> 1.0"))
	n.OutputIs("db", "says", "one")
}

func TestAWithdrawnGrantBlocksAndLeavesDestroyAsItWasApplied(t *testing.T) {
	t.Parallel()
	n, trace := h.Shared(t).Stranger(t), filepath.Join(t.TempDir(), "trace")
	web, module := publish(t, runsAtDestroy("echo destroyed >> '"+trace+"'"))
	grant(t, n, "db", allowing(module))
	n.Workspace("db", remote(module))
	n.Ready("db")
	requests := web.Requests()

	withdraw(t, n, "db")
	h.Equal(t, "resources", refused(t, n, "db", module).Status.AtProvider.ResourceCount, 1)

	n.Edit("db", h.Inline(runsAtDestroy("echo new code >> '"+trace+"'")), h.With(func(p *params) { p.DestroyArgs = []string{"-refresh=false"} }))
	n.Delete("db")
	refused(t, n, "db", "destroyArgs", "undo the change")
	h.Equal(t, "what has run while it was refused", suite.Content(trace), "")

	n.Edit("db", h.With(func(p *params) { p.DestroyArgs = nil }))
	n.Gone("db")
	h.Equal(t, "what has run", suite.Content(trace), "destroyed\n")
	h.Equal(t, "requests", web.Requests(), requests)
}
