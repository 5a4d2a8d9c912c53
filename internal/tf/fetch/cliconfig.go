package fetch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl"
	"github.com/hashicorp/hcl/hcl/parser"
	svchost "github.com/hashicorp/terraform-svchost"

	"github.com/provideriac/provider-iac/internal/model/address"
)

const tokenPrefix = "TF_TOKEN_"

var errCLIConfig = errors.New("the engine's CLI configuration is not valid")

// cliConfig is the part of the engine's CLI configuration that concerns modules.
type cliConfig struct {
	Credentials map[string]struct {
		Token string `hcl:"token"`
	} `hcl:"credentials"`

	Hosts map[string]struct {
		Services services `hcl:"services"`
	} `hcl:"host"`

	OCICredentials map[string]struct {
		Username     string `hcl:"username"`
		Password     string `hcl:"password"`
		AccessToken  string `hcl:"access_token"`
		RefreshToken string `hcl:"refresh_token"`
	} `hcl:"oci_credentials"`
}

// services lists the APIs of a host, from its discovery document or from a host block.
type services struct {
	Modules string `hcl:"modules.v1" json:"modules.v1"`
}

// parseCLIConfig reads a CLI configuration. Its errors leave out the parser's message, which may quote
// a token.
func parseCLIConfig(text []byte) (config cliConfig, err error) {
	defer func() {
		if recover() != nil { // HCL 1 panics on some malformed strings.
			err = errCLIConfig
		}
	}()
	err = hcl.Decode(&config, strings.TrimPrefix(string(text), byteOrderMark))
	if e, ok := errors.AsType[*parser.PosError](err); ok {
		return cliConfig{}, fmt.Errorf("%w; check line %d", errCLIConfig, e.Pos.Line)
	} else if err != nil {
		return cliConfig{}, errCLIConfig
	}
	return config, nil
}

// forHost finds the entry whose key is the host, however that is spelled.
func forHost[T any](entries map[string]T, host svchost.Hostname) (T, bool) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if h, err := svchost.ForComparison(svchost.ForDisplay(name)); err == nil && h == host {
			return entries[name], true
		}
	}
	var none T
	return none, false
}

// registryLogin returns the login for a registry. As in the engines, a TF_TOKEN_ variable takes
// precedence over a credentials block.
func (c cliConfig) registryLogin(host svchost.Hostname, env map[string]string) login {
	tokens := map[string]string{}
	for name, value := range env {
		if encoded, ok := strings.CutPrefix(name, tokenPrefix); ok {
			tokens[strings.NewReplacer("__", "-", "_", ".").Replace(encoded)] = value
		}
	}
	token, ok := forHost(tokens, host)
	if !ok {
		block, _ := forHost(c.Credentials, host)
		token = block.Token
	}
	l := login{advice: "give it a valid token " + keyAdvice + " (over plain HTTP, with an http:// url), or in " + tokenVariable(host)}
	token = strings.TrimSpace(token)
	if token != "" {
		l.header = "Bearer " + token
	}
	return l
}

func tokenVariable(host svchost.Hostname) string {
	return tokenPrefix + strings.NewReplacer("-", "__", ".", "_").Replace(host.String())
}

// RegistryTokens returns TF_TOKEN_ variables for the keys that have a token for a whole host. Keys for
// part of a host are left out, because the engine would send their token to all of it.
func RegistryTokens(keys []address.Key) map[string]string {
	env := map[string]string{}
	for _, k := range slices.Backward(keys) { // Going backwards lets the earlier key win.
		p, err := k.Prefix()
		if err != nil || !k.HasToken() || len(p.Path) > 0 {
			continue
		}
		if host, err := svchost.ForComparison(svchost.ForDisplay(p.WebHost())); err == nil {
			env[tokenVariable(host)] = k.Token
		}
	}
	return env
}
