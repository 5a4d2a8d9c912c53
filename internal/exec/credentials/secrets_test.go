package credentials

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestAManagerThatNoValueNeedsIsLeftAlone(t *testing.T) {
	config := vaultConfig(run.Vault{ServiceAccount: &deployer}, run.Value{Name: "PLAIN", Value: "p"})
	equal(t, "the variables", new(world).fetched(t, config).Env, config.Env)
}

func TestAValueNeedsItsManager(t *testing.T) {
	new(world).fails(t, run.Config{Env: []run.Value{fromVault("V", "kv/team", "")}}, run.Blocked, "spec.vault")
}

func TestNothingOfAnotherServersAnswerComesOut(t *testing.T) {
	const private = "PRIVATE"
	elsewhere := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			// To close a connection with a request unread would reset it.
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	w := &world{token: func(context.Context, run.ServiceAccount, string) (string, error) { return private, nil }}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		class   run.Class
	}{
		"a page":      {answer(http.StatusOK, private), run.Blocked},
		"other JSON":  {answer(http.StatusOK, `{"data":{"a":"PRIVATE"}}`), run.Blocked},
		"a large one": {answer(http.StatusOK, `{"request_id":"1","Plaintext":"YQ==","data":{"a":"`+strings.Repeat("x", maxReply)+`"}}`), run.Blocked},
		"a refusal":   {answer(http.StatusBadRequest, `{"errors":["PRIVATE"],"__type":"PRIVATE","message":"PRIVATE"}`), run.Blocked},
		"an outage":   {answer(http.StatusServiceUnavailable, private), run.Failed},
		"a limit":     {answer(http.StatusTooManyRequests, private), run.Failed},
		"no answer":   {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, run.Failed},
		"a redirect to another path": {func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere+"/"+private, http.StatusTemporaryRedirect)
		}, run.Blocked},
		"a redirect that is no standby's": {func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", elsewhere+r.URL.Path)
			w.WriteHeader(http.StatusFound)
		}, run.Blocked},
	} {
		address, secret := serve(t, c.handler), run.KMSSecret{Ciphertext: []byte("x")}
		value := fromVault(strings.Repeat("V", 1<<16), "kv/team", "")
		for asker, config := range map[string]run.Config{
			"a read":  vaultConfig(run.Vault{Address: address, Token: private}, value),
			"a login": vaultConfig(run.Vault{Address: address, ServiceAccount: &deployer, Role: "team"}, value),
			"KMS":     kmsConfig(run.KMS{Endpoint: address, KeyID: "id", SecretKey: private}, secret),
			"STS":     kmsConfig(run.KMS{Endpoint: address, ServiceAccount: &deployer, RoleARN: "role"}, secret),
		} {
			t.Run(name+" for "+asker, func(t *testing.T) {
				if message := w.fails(t, config, c.class); strings.Contains(message, private) || len(message) > 1<<10 {
					t.Error(message)
				}
			})
		}
	}
}
