package run

import (
	"slices"
)

// MaxEnvValue leaves room for the name within Linux's 128 KiB for one variable.
const MaxEnvValue = 127 << 10

// These credential files are not written beside the module.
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

// GitCredentials returns the config's .git-credentials file, if it has one.
func (c *Config) GitCredentials() []byte {
	return c.credential(gitCredentialsFile)
}

func (c *Config) credential(names ...string) []byte {
	for _, name := range names {
		if i := slices.IndexFunc(c.Credentials, func(f File) bool { return f.Name == name }); i >= 0 {
			return c.Credentials[i].Data
		}
	}
	return nil
}

// TokenDir is where Kubernetes, and the clouds' webhooks, mount a pod's tokens.
const TokenDir = "/var/run/secrets" //nolint:gosec // A path.

// AfterCLIConfig returns a CLI configuration followed by the config's own CLI configuration.
func (c *Config) AfterCLIConfig(first []byte) []byte {
	return slices.Concat(first, []byte("\n"), c.CLIConfig())
}
