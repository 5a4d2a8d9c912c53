package forge

import (
	"errors"
	"net/url"
	"strings"
)

// The keys of a BranchPlanner's Secret.
const (
	KeyToken          = "token"
	KeyAppID          = "githubAppID"
	KeyInstallationID = "githubAppInstallationID"
	KeyAppPrivateKey  = "githubAppPrivateKey"
	KeyCA             = "ca.crt"
	KeyWebhookSecret  = "webhookSecret"
)

// Config holds the settings of a Client. Make a new Client when any of them changes.
type Config struct {
	Kind Kind

	// Repository is the repository's web address or git address.
	Repository string

	// APIURL overrides the API's address, which otherwise follows from Repository.
	APIURL string

	// Secret is a Secret's data.
	Secret map[string][]byte
}

// Value returns the value of a key in the Secret, without a byte order mark or surrounding space.
func (c Config) Value(key string) string { return clean(c.Secret[key]) }

func clean(value []byte) string {
	return strings.TrimSpace(strings.TrimPrefix(string(value), "\uFEFF"))
}

// Addresses validates and returns Repository and APIURL. api has no trailing slash, and is empty if
// APIURL is not set.
func (c Config) Addresses() (repository Address, api string, err error) {
	if repository, err = ParseAddress(c.Repository); err != nil {
		return Address{}, "", err
	}
	if repository.Login {
		return Address{}, "", errors.New("the repository's address has a login; remove it, and put the token in the Secret")
	}
	api = strings.TrimRight(strings.TrimSpace(c.APIURL), "/")
	if api == "" {
		return repository, "", nil
	}
	u, err := url.Parse(api)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(api, "?#") {
		return Address{}, "", errors.New("apiURL must be an HTTPS or HTTP address with no login or query, such as https://git.example.com/api/v4")
	}
	return repository, api, nil
}
