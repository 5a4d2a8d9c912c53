package run

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MaxEnvValue leaves room for the name within Linux's 128 KiB for one variable.
const MaxEnvValue = 127 << 10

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

// Identity returns the provider's own variables, if the config passes them on.
func (c *Config) Identity() map[string]string {
	env := map[string]string{}
	if !c.ProviderIdentity {
		return env
	}
	for _, kv := range os.Environ() {
		name, value, _ := strings.Cut(kv, "=")
		env[name] = value
	}
	// These would steer the engine itself, or lead to folders that are closed to it.
	maps.DeleteFunc(env, func(name, _ string) bool {
		return name == "HOME" || strings.HasPrefix(name, "XDG_") || strings.HasPrefix(name, "TF_") && !hasPrefix(name, "TF_VAR_", "TF_TOKEN_")
	})
	return env
}

// Environment returns the variables that the inputs give to commands.
func (in *Inputs) Environment() map[string]string {
	return in.Config.environment(in.Config.Env, in.Env)
}

func (c *Config) environment(layers ...[]Value) map[string]string {
	env := c.Identity()
	for _, v := range slices.Concat(layers...) {
		env[v.Name] = v.Value
	}
	return env
}

// identityFiles are the variables that name a workload identity's files.
var identityFiles = []string{
	"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_CA_BUNDLE",
	"AZURE_FEDERATED_TOKEN_FILE", "ARM_OIDC_TOKEN_FILE_PATH", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG", "KUBE_CONFIG_PATH",
}

// TokenDir is where Kubernetes, and the clouds' webhooks, mount a pod's tokens.
const TokenDir = "/var/run/secrets" //nolint:gosec // A path.

// Readable returns the provider's paths that the config lets runs read.
func (c *Config) Readable() []string {
	var paths []string
	for _, p := range c.HostPaths {
		paths = append(paths, p.Path)
	}
	if !c.ProviderIdentity {
		return paths
	}
	for _, name := range identityFiles {
		paths = append(paths, filepath.SplitList(os.Getenv(name))...)
	}
	return append(slices.DeleteFunc(paths, func(p string) bool { return !filepath.IsAbs(p) }), TokenDir)
}

func hasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
}
