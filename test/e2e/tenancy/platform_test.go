package tenancy

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
	"github.com/provideriac/provider-iac/test/tools"
)

const (
	platformToken = "the-platforms-registry-token"
	hostPlatform  = runtime.GOOS + "_" + runtime.GOARCH
)

// A platform is a cluster whose provider has its own environment variable, registry token and provider mirror.
type platform struct {
	*h.Cluster

	registry          *origin.Registry
	mirror, cliConfig string
}

func TestOnAPlatform(t *testing.T) {
	t.Parallel()
	p := platform{registry: origin.NewRegistry(t), mirror: t.TempDir(), cliConfig: filepath.Join(t.TempDir(), "cli.tfrc")}
	p.registry.RequireToken(platformToken)
	h.Must(t, os.WriteFile(p.cliConfig, fmt.Appendf([]byte(p.registry.CLIConfig()), `
credentials %q { token = %q }
provider_installation {
  filesystem_mirror { path = %q }
}`, origin.RegistryHost, platformToken, p.mirror), 0o600))
	p.Cluster = h.New(t, h.Options{Args: []string{"--cli-config-file", p.cliConfig}, Env: []string{"POD_IDENTITY=the-pods-own", "HOME=" + t.TempDir()}})

	tests := map[string]func(*testing.T){
		"a refused Workspace installs and starts no provider": p.testNoProviderStarts,
		"code cannot find the CLI configuration's token":      p.testTokenIsHidden,
		"a link in the place of the plan is not followed":     p.testLinkedPlan,
	}
	if runtime.GOOS == "linux" {
		tests["a run reaches only what its config opens"] = p.testSandboxLimits
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// publishProvider publishes the provider acme/name, which runs a shell command and then starts the null provider. It returns a
// module that uses the provider, and the host path that the provider needs.
func (p platform) publishProvider(t *testing.T, name, command string) (module string, needs v1beta1.HostPath) {
	null, err := filepath.Glob(filepath.Join(tools.Mirror(t), "registry.opentofu.org/hashicorp/null/*", hostPlatform, "terraform-provider-*"))
	if len(null) != 1 {
		t.Fatalf("the mirror has %d null providers: %v", len(null), err)
	}
	// An engine may be reading the mirror, so the package is moved into place in one step.
	staged, dir := t.TempDir(), filepath.Join(p.mirror, "registry.opentofu.org/acme", name, "1.0.0")
	h.Must(t, os.WriteFile(filepath.Join(staged, "terraform-provider-"+name), fmt.Appendf(nil, "#!/bin/sh\n%s\nexec '%s'\n", command, null[0]), 0o700))
	h.Must(t, os.MkdirAll(dir, 0o700))
	h.Must(t, os.Rename(staged, filepath.Join(dir, hostPlatform)))
	return usesProvider("acme/" + name), v1beta1.HostPath{Path: filepath.Dir(null[0])}
}

func usesProvider(source string) string {
	return fmt.Sprintf("terraform {\n  required_providers {\n    null = { source = %q }\n  }\n}\nresource \"null_resource\" \"n\" {}\n", source)
}

// installed returns the provider's folders in the store.
func (p platform) installed(t *testing.T, name string) []string {
	dirs, err := filepath.Glob(filepath.Join(p.WorkDir, "providers/*/registry.opentofu.org/acme", name))
	h.Must(t, err)
	return dirs
}

func hostPaths(paths ...v1beta1.HostPath) configSpec {
	return configSpec{Runner: &v1beta1.Runner{HostPaths: paths}}
}

func (p platform) testNoProviderStarts(t *testing.T) {
	for name, row := range map[string]struct {
		// narrow removes something from a grant that allows the whole Workspace: the root module, the nested module, the
		// provider or tenant code.
		narrow  func(*policySpec)
		changed bool
		refusal string
	}{
		"root":   {narrow: func(s *policySpec) { s.Modules = s.Modules[1:] }, refusal: "The module"},
		"nested": {narrow: func(s *policySpec) { s.Modules = s.Modules[:1] }, refusal: "The nested module m"},
		"listed": {narrow: func(s *policySpec) { s.Providers = []string{"hashicorp/*"} }, refusal: "the provider registry.opentofu.org/acme/listed"},
		"source": {narrow: func(s *policySpec) { s.AllowTenantCode = false }, changed: true, refusal: "a changed source for provider null"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, dir := p.Stranger(t), t.TempDir()
			starts := filepath.Join(dir, "starts")
			code, needs := p.publishProvider(t, name, "echo >> '"+starts+"'")
			edits := []h.Edit{n.SharedConfig(hostPaths(needs, v1beta1.HostPath{Path: dir, Writable: true}))}
			if row.changed {
				code = usesProvider("hashicorp/null")
				edits = append(edits, h.With(func(p *params) { p.Providers = []v1beta1.Provider{{Name: "null", Source: "acme/" + name}} }))
			}
			_, nested := publish(t, suite.Says("hello"))
			_, root := publish(t, code+moduleCalling(nested))
			wide := policySpec{Modules: []string{root, nested}, ProviderConfigs: []string{"*"}, Providers: []string{"acme/*"}, AllowTenantCode: row.changed}
			narrow := wide
			row.narrow(&narrow)

			grant(t, n, "db", narrow)
			n.Workspace("db", append(edits, remote(root))...)
			refused(t, n, "db", row.refusal)
			h.Equal(t, "installs", len(p.installed(t, name)), 0)
			h.Equal(t, "starts", len(suite.Content(starts)), 0)

			grant(t, n, "db", wide)
			n.OutputIs("db", "says", "hello")
			h.Equal(t, "installs once allowed", len(p.installed(t, name)), 1)
			h.Equal(t, "started once allowed", suite.Content(starts) != "", true)

			grant(t, n, "db", narrow)
			refused(t, n, "db", row.refusal)
		})
	}
}

func (p platform) testTokenIsHidden(t *testing.T) {
	module := p.registry.Publish("acme/private/any", "1.0.0", texts{"main.tf": suite.Says("private")})
	suite.Lacks(t, "what code sees", allThatCodeSees(t, p.Tenant(t), moduleCalling(module)), platformToken)
}
