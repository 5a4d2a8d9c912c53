package run

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/engine/install"
	"github.com/provideriac/provider-iac/internal/source"
)

// Credential files that are not written beside the module.
const gitCredentialsFile = ".git-credentials"

var cliConfigFiles = []string{".tofurc", ".terraformrc"}

// ForModule reports whether the file is written beside the root module.
func (f File) ForModule() bool {
	return f.Name != gitCredentialsFile && !slices.Contains(cliConfigFiles, f.Name)
}

// CLIConfig returns the config's own CLI configuration, if it has one.
func (c *Config) CLIConfig() []byte {
	return c.credential(cliConfigFiles...)
}

func (c *Config) credential(names ...string) []byte {
	for _, name := range names {
		if i := slices.IndexFunc(c.Credentials, func(f File) bool { return f.Name == name }); i >= 0 {
			return c.Credentials[i].Data
		}
	}
	return nil
}

// Environment returns the variables that the inputs give to commands.
func (in *Inputs) Environment() map[string]string {
	env := map[string]string{}
	if in.Config.ProviderIdentity {
		for _, kv := range os.Environ() {
			name, value, _ := strings.Cut(kv, "=")
			env[name] = value
		}
		// These would steer the engine itself, and are no part of an identity.
		maps.DeleteFunc(env, func(name, _ string) bool {
			return strings.HasPrefix(name, "TF_") && !strings.HasPrefix(name, "TF_VAR_") && !strings.HasPrefix(name, "TF_TOKEN_")
		})
	}
	for _, v := range slices.Concat(in.Config.Env, in.Env) {
		env[v.Name] = v.Value
	}
	return env
}

// Access returns what fetching the source may use, given the provider's own CLI
// configuration.
func (in *Inputs) Access(cliConfig []byte) source.Access {
	host := "registry.opentofu.org"
	if in.Engine.Name == install.Terraform {
		host = "registry.terraform.io"
	}
	env := in.Environment()
	if !in.Config.ProviderIdentity {
		// The provider itself would read that file, and send it where Env says.
		delete(env, "AWS_WEB_IDENTITY_TOKEN_FILE")
	}
	return source.Access{
		Env:            env,
		GitCredentials: in.Config.credential(gitCredentialsFile),
		CLIConfig:      slices.Concat(cliConfig, []byte("\n"), in.Config.CLIConfig()),
		RegistryHost:   host,
	}
}
