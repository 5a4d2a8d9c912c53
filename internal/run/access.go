package run

import (
	"path"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/engine/install"
	"github.com/provideriac/provider-iac/internal/source"
)

// Access returns what fetching modules and providers may use, given the provider's
// own CLI configuration, and whether the tenant may run code of its own.
//
// Whoever can steer a fetch can swap the code, and read the keys that the fetch
// holds. So a tenant steers only if it may run any code, and then with no key of
// the platform's.
func (in *Inputs) Access(cliConfig []byte, tenantCode bool) source.Access {
	c := &in.Config
	access := source.Access{
		GitCredentials: c.credential(gitCredentialsFile),
		Keys:           c.Repositories,
		Readable:       c.Readable(),
		RegistryHost:   "registry.opentofu.org",
	}
	if in.Engine.Name == install.Terraform {
		access.RegistryHost = "registry.terraform.io"
	}
	if in.SourceKey != nil {
		access.Keys = slices.Concat(in.SourceKey.For(in.Source), c.Repositories)
	}

	env := slices.Concat(c.Env, in.Env)
	switch {
	case c.Shared:
		env = slices.Concat(c.Env, slices.DeleteFunc(slices.Clone(in.Env), func(v Value) bool { return !passive(v) }))
	case !tenantCode:
		env = slices.DeleteFunc(env, func(v Value) bool { return intercepts(v) || redirects(v) })
	case c.CLIConfig() != nil || slices.ContainsFunc(env, intercepts):
		cliConfig = source.WithoutCredentials(cliConfig)
	}
	access.Env, access.CLIConfig = c.environment(env), c.AfterCLIConfig(cliConfig)
	return access
}

// AfterCLIConfig returns a CLI configuration with the config's own after it.
func (c *Config) AfterCLIConfig(first []byte) []byte {
	return slices.Concat(first, []byte("\n"), c.CLIConfig())
}

// passive variables cannot change where a fetch goes, or what it runs.
func passive(v Value) bool {
	return hasPrefix(v.Name, "TF_VAR_", "TF_TOKEN_") ||
		slices.Contains([]string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}, v.Name)
}

// intercepts reports whether a variable can put its owner between a fetch and its server.
func intercepts(v Value) bool {
	return hasPrefix(v.Name, "GIT_", "SSH_", "SSL_CERT_", "AWS_CA_BUNDLE") || strings.HasSuffix(strings.ToUpper(v.Name), "_PROXY")
}

// redirects reports whether a variable can lead to another bucket of the same name.
// Each of AWS's partitions has its own.
func redirects(v Value) bool {
	return hasPrefix(v.Name, "AWS_ENDPOINT_URL", "AWS_REGION", "AWS_DEFAULT_REGION")
}

// CodeAddress digests where the code comes from. It covers the config, since
// another one might not be able to fetch the same code, or to trust it.
func (in *Inputs) CodeAddress() string {
	in = in.unmoved()
	return Digest(struct {
		Source   *source.Address
		Config   string
		Artifact *Artifact `json:",omitempty"`
	}{in.Source, in.Config.ID(), in.Artifact})
}

// RootAddress returns the source's address with the entrypoint in it.
func (in *Inputs) RootAddress() source.Address {
	a := *in.Source
	if a.Subdir = path.Join(".", a.Subdir, in.Entrypoint); a.Subdir == "." {
		a.Subdir = ""
	}
	return a
}
