package credentials

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// cancelDelay is how long a request may go on after its context has ended. If the request makes a
// lease, the answer is needed to revoke that lease.
const cancelDelay = 3 * time.Second

// A vaultAPI sends requests to Vault. Vault's own client is not used, because it always reads the
// provider's VAULT_* variables and the files that they name.
type vaultAPI struct {
	client           *http.Client
	address          url.URL
	namespace, token string
}

// A request is a read if it has no body.
type request struct {
	path string
	body *parameters

	// refusals holds the error to return for each status that has a particular meaning.
	refusals map[int]error
}

type parameters struct {
	Role      string `json:"role,omitempty"`
	JWT       string `json:"jwt,omitempty"`
	LeaseID   string `json:"lease_id,omitempty"`
	Increment int64  `json:"increment,omitempty"`
	Sync      bool   `json:"sync,omitempty"`
}

type reply struct {
	ttl

	RequestID string `json:"request_id"`
	LeaseID   string `json:"lease_id"`
	Data      fields `json:"data"`
	Auth      struct {
		ttl

		Token    string `json:"client_token"`
		Accessor string `json:"accessor"`
	} `json:"auth"`
}

type fields map[string]json.RawMessage

func newVaultAPI(c run.Vault) (*vaultAPI, error) {
	address, err := url.Parse(c.Address)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" || address.Host == "" ||
		address.User != nil || strings.ContainsAny(c.Address, "?#") {
		return nil, run.Blockedf(reason.InvalidConfig, "vault.address is not a server's URL. Write it like https://vault.example.com:8200.")
	}
	var roots *x509.CertPool
	if c.CA != "" {
		roots = x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(strings.TrimPrefix(c.CA, "\ufeff"))) {
			return nil, run.Blockedf(reason.InvalidConfig, "vault.caSecretRef holds no certificate. Give it one in PEM.")
		}
	}
	// A value from a Secret often ends in a newline.
	api := &vaultAPI{client: newClient(roots), address: *address, namespace: c.Namespace, token: strings.TrimSpace(c.Token)}
	if !httpguts.ValidHeaderFieldValue(api.namespace + api.token) {
		return nil, run.Blockedf(reason.InvalidConfig, "the Vault token or vault.namespace has a line break or a control character. Remove it.")
	}
	api.client.CheckRedirect = followStandby
	return api, nil
}

// followStandby follows only the redirect that a standby node sends: a single 307 to the same path.
func followStandby(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	if len(via) > 1 || next.Response.StatusCode != http.StatusTemporaryRedirect ||
		next.URL.Path != first.Path || next.URL.RawQuery != "" || first.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	return nil
}

// call sends a request. Its errors reveal nothing of the answer but the status, because a config
// can name any server that the provider can reach.
func (a *vaultAPI) call(ctx context.Context, r request) (reply, error) {
	if ctx.Err() != nil {
		return reply{}, networkCause("Vault", ctx.Err())
	}
	delayed, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(cancelDelay, cancel) })()

	req, err := a.encode(delayed, r)
	if err != nil {
		return reply{}, err
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return reply{}, networkCause("Vault", err)
	}
	defer resp.Body.Close()
	switch status := resp.StatusCode; {
	case r.refusals[status] != nil:
		return reply{}, r.refusals[status]
	case status == http.StatusNoContent:
		return reply{}, nil
	case status == http.StatusServiceUnavailable:
		return reply{}, run.Failedf(reason.SecretManagerUnavailable, "Vault is unavailable; check that it is up and unsealed")
	case status != http.StatusOK:
		return reply{}, statusCause("Vault", status)
	}
	// Many services answer with a field named data. The request ID shows that the answer is from
	// Vault, so that no other service's data reaches a module.
	var answer reply
	if json.NewDecoder(resp.Body).Decode(&answer) != nil || answer.RequestID == "" {
		return reply{}, run.Blockedf(reason.SecretManagerRefused, "the answer is not a secret of Vault's. Check vault.address and the path.")
	}
	return answer, nil
}

func (a *vaultAPI) encode(ctx context.Context, r request) (*http.Request, error) {
	method, body := http.MethodGet, []byte(nil)
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil { //nolint:gosec // A login has to send its token.
			return nil, err
		}
		method = http.MethodPost
	}
	target := a.address
	target.Path = path.Join("/", target.Path, "v1", cleanPath(r.path))
	req, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	// Vault's agent and proxy can be set to require X-Vault-Request.
	for name, value := range map[string]string{"X-Vault-Request": "true", "X-Vault-Token": a.token, "X-Vault-Namespace": a.namespace} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	return req, nil
}

// cleanPath normalises a path, so that it cannot use ".." to leave the API's prefix.
func cleanPath(p string) string { return path.Clean("/" + strings.TrimSpace(p))[1:] }
