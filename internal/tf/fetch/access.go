package fetch

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
)

// Access is all that a fetch may use. Nothing is taken from this process's own
// identity.
type Access struct {
	// Env holds the run's variables. Files that they name have to be Readable.
	Env map[string]string `json:"env,omitempty"`

	// GitCredentials is the content of a .git-credentials file.
	GitCredentials []byte `json:"gitCredentials,omitempty"`

	// SSHKey is a private key for git over SSH.
	SSHKey []byte `json:"sshKey,omitempty"`

	// CLIConfig is the engine's CLI configuration. Its credentials, host and
	// oci_credentials blocks apply.
	CLIConfig []byte `json:"cliConfig,omitempty"`

	// Keys open private sources.
	Keys []address.Key `json:"keys,omitempty"`

	// AnyCommit lets a git address name a commit that is on no branch or tag of its
	// repository, such as a pull request's head.
	AnyCommit bool `json:"anyCommit,omitempty"`

	// Readable are the paths, beside the system's, that a fetch can read.
	Readable []string `json:"readable,omitempty"`

	// RegistryHost serves the registry addresses that name no host.
	RegistryHost string `json:"registryHost,omitempty"`
}

// With adds the password or key that a git address holds, for that address's
// host. Give the result to GitEnv, and nested modules can use them too.
func (c Access) With(a address.Address) Access {
	u, err := url.Parse(a.Location)
	if a.Kind != address.Git || err != nil {
		return c
	}
	if a.SSHKey != "" {
		c.SSHKey = []byte(a.SSHKey)
	}
	if !a.HasLogin() {
		return c
	}
	entry := url.URL{Scheme: u.Scheme, Host: u.Host, User: url.UserPassword(a.Username, a.Password)}
	lines := credentialLines(c.GitCredentials)
	// The first match wins, and a bare user name is more often a hint than a token.
	if a.Password == "" {
		lines = append(lines, entry.String())
	} else {
		lines = slices.Insert(lines, 0, entry.String())
	}
	c.GitCredentials = []byte(strings.Join(lines, "\n"))
	return c
}

// credentialLines tidies a .git-credentials file, which git reads very literally.
func credentialLines(file []byte) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(string(file), byteOrderMark)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines
}

// narrow keeps only what can change the outcome of fetching a. A submodule or
// a redirect can lead to any key's place.
func (c Access) narrow(a address.Address) Access {
	n := Access{Keys: c.Keys, Readable: c.Readable}
	prefixes := []string{"SSL_CERT_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"}
	leadsAnywhere := a.Kind == address.Registry || a.Kind == address.HTTP && a.Archive == ""
	if a.Kind == address.Git || leadsAnywhere {
		n.GitCredentials, n.SSHKey, n.AnyCommit = c.GitCredentials, c.SSHKey, c.AnyCommit
		prefixes = append(prefixes, "GIT_", "SSH_")
	} else {
		n.Keys = slices.DeleteFunc(slices.Clone(c.Keys), func(k address.Key) bool { return !k.HasCA() && (a.Kind == address.S3 || !k.HasLogin()) })
	}
	if a.Kind == address.S3 || leadsAnywhere {
		prefixes = append(prefixes, "AWS_")
	}
	if a.Kind == address.OCI || leadsAnywhere {
		n.CLIConfig = c.CLIConfig
	}
	if a.Kind == address.Registry {
		n.RegistryHost = c.RegistryHost
		prefixes = append(prefixes, tokenPrefix)
	}
	n.Env = maps.Clone(c.Env)
	maps.DeleteFunc(n.Env, func(name, _ string) bool {
		return !slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
	})
	return n
}
