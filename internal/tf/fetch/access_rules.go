package fetch

import (
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// AccessFor returns what fetching modules and providers may use, given the provider's
// own CLI configuration, and whether the tenant may run code of its own.
//
// Whoever can steer a fetch can swap the code, and read the keys that the fetch
// holds. So a tenant steers only if it may run any code, and then with no key of
// the platform's.
func AccessFor(in *run.Inputs, cliConfig []byte, tenantCode bool) Access {
	c := &in.Config
	access := Access{
		GitCredentials: c.GitCredentials(),
		Keys:           c.Repositories,
		Readable:       sandbox.ReadablePaths(c),
		RegistryHost:   address.DefaultRegistry(in.Engine.Name != run.Terraform),
	}
	if in.SourceKey != nil {
		access.Keys = slices.Concat(in.SourceKey.For(in.Source), c.Repositories)
	}

	env := slices.Concat(c.Env, in.Env)
	switch {
	case c.Shared:
		env = slices.Concat(c.Env, slices.DeleteFunc(slices.Clone(in.Env), func(v run.Value) bool { return !passive(v) }))
	case !tenantCode:
		env = slices.DeleteFunc(env, func(v run.Value) bool { return intercepts(v) || redirects(v) })
	case c.CLIConfig() != nil || slices.ContainsFunc(env, intercepts):
		cliConfig = WithoutCredentials(cliConfig)
	}
	access.Env, access.CLIConfig = sandbox.CommandEnv(c, env), c.AfterCLIConfig(cliConfig)
	return access
}

// passive variables cannot change where a fetch goes, or what it runs.
func passive(v run.Value) bool {
	return hasPrefix(v.Name, "TF_VAR_", "TF_TOKEN_") ||
		slices.Contains([]string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}, v.Name)
}

// intercepts reports whether a variable can put its owner between a fetch and its server.
func intercepts(v run.Value) bool {
	return hasPrefix(v.Name, "GIT_", "SSH_", "SSL_CERT_", "AWS_CA_BUNDLE") || strings.HasSuffix(strings.ToUpper(v.Name), "_PROXY")
}

// redirects reports whether a variable can lead to another bucket of the same name.
// Each of AWS's partitions has its own.
func redirects(v run.Value) bool {
	return hasPrefix(v.Name, "AWS_ENDPOINT_URL", "AWS_REGION", "AWS_DEFAULT_REGION")
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
}
