package github

import (
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/internal/forge"
)

func TestLocate(t *testing.T) {
	for _, c := range []struct{ repository, apiURL, want string }{
		{"https://github.com/o/r", "", "https://api.github.com"},
		{"https://www.github.com/o/r.git", "", "https://api.github.com"},
		{"git@github.com:o/r.git", "", "https://api.github.com"},
		{"ssh://git@ssh.github.com:443/o/r.git", "", "https://api.github.com"},
		{"https://acme.ghe.com/o/r", "", "https://api.acme.ghe.com"},
		{"acme@acme.ghe.com:o/r.git", "", "https://api.acme.ghe.com"},
		{"https://git.example.com:8443/o/r/", "", "https://git.example.com:8443/api/v3"},
		{"ssh://git@git.example.com:2222/o/r", "", "https://git.example.com/api/v3"},
		{"https://github.com/o/r", "https://proxy.example.com/hub/", "https://proxy.example.com/hub"},
	} {
		api, owner, name, err := locate(forge.Config{Repository: c.repository, APIURL: c.apiURL})
		if api != c.want || owner != "o" || name != "r" || err != nil {
			t.Errorf("for %+v, got %s, %s/%s and %v", c, api, owner, name, err)
		}
	}
	if _, _, _, err := locate(forge.Config{Repository: "https://github.com/o/r/tree/main"}); err == nil {
		t.Error("a page within a repository was taken for one")
	}
}

func TestABadSecretNamesItsKey(t *testing.T) {
	for want, secret := range map[string]map[string][]byte{
		`no "token"`:                   nil,
		`"token" has a space`:          {"token": []byte("Bearer hunter2")},
		`both "token"`:                 {"token": []byte("hunter2"), "githubAppID": []byte("1")},
		`no "githubAppID"`:             {"githubAppPrivateKey": []byte("hunter2")},
		`"githubAppPrivateKey" is not`: {"githubAppID": []byte("1"), "githubAppPrivateKey": []byte("hunter2")},
		`"ca.crt" has no`:              {"token": []byte("hunter2"), "ca.crt": []byte("hunter2")},
	} {
		_, err := New(forge.Config{Repository: "https://git.example.com/o/r", Secret: secret})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got the error %v, want one with %s", err, want)
		}
	}
}
