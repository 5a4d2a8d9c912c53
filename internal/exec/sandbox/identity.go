package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// IdentityEnv returns the provider's own environment variables if the config lets runs use the
// provider's identity. Otherwise it returns an empty map.
func IdentityEnv(c *run.Config) map[string]string {
	env := map[string]string{}
	if !c.ProviderIdentity {
		return env
	}
	for _, kv := range os.Environ() {
		name, value, _ := strings.Cut(kv, "=")
		env[name] = value
	}
	// These variables would change how the engine behaves, or point at folders outside the sandbox.
	maps.DeleteFunc(env, func(name, _ string) bool {
		return name == "HOME" || strings.HasPrefix(name, "XDG_") || strings.HasPrefix(name, "TF_") && !strings.HasPrefix(name, "TF_VAR_") && !strings.HasPrefix(name, "TF_TOKEN_")
	})
	return env
}

// CommandEnv returns the environment of a run's commands: IdentityEnv, and then each layer of
// variables. A later layer overrides an earlier layer, but none can turn on a metadata service that
// the config leaves off.
func CommandEnv(c *run.Config, layers ...[]run.Value) map[string]string {
	env := IdentityEnv(c)
	for _, v := range slices.Concat(layers...) {
		env[v.Name] = v.Value
	}
	maps.Copy(env, c.MetadataOffEnv())
	return env
}

// identityFiles are the variables that name a workload identity's files.
var identityFiles = []string{
	"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_CA_BUNDLE",
	"AZURE_FEDERATED_TOKEN_FILE", "ARM_OIDC_TOKEN_FILE_PATH", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG", "KUBE_CONFIG_PATH",
}

// ReadablePaths returns the paths in the provider's pod that the config lets runs read.
func ReadablePaths(c *run.Config) []string {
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
	return append(slices.DeleteFunc(paths, func(p string) bool { return !filepath.IsAbs(p) }), run.TokenDir)
}
