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

// linger is how long a request may go on after its context has ended, so that a
// lease which it makes is still learnt of, and revoked.
const linger = 3 * time.Second

// A vaultAPI sends requests. Vault's own client is not used, because none can be
// made without its reading VAULT_* variables and the files that they name.
type vaultAPI struct {
	client           *http.Client
	address          url.URL
	namespace, token string
}

// A request is a read if it has no body.
type request struct {
	path string
	body *parameters

	// refusals explain the statuses that have a particular meaning.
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
	term

	RequestID string `json:"request_id"`
	LeaseID   string `json:"lease_id"`
	Data      fields `json:"data"`
	Auth      struct {
		term

		Token    string `json:"client_token"`
		Accessor string `json:"accessor"`
	} `json:"auth"`
}

type fields map[string]json.RawMessage

func newVaultAPI(c run.Vault) (*vaultAPI, error) {
	address, err := url.Parse(c.Address)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" || address.Host == "" ||
		address.User != nil || strings.ContainsAny(c.Address, "?#") {
		return nil, run.Blockedf(reason.SecretManagerRefused, "vault.address is not a server's URL. Write it like https://vault.example.com:8200.")
	}
	var roots *x509.CertPool
	if c.CA != "" {
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM([]byte(strings.TrimPrefix(c.CA, "\ufeff"))) {
			return nil, run.Blockedf(reason.SecretManagerRefused, "vault.caSecretRef holds no certificate. Give it one in PEM.")
		}
	}
	// A value from a Secret often ends in a newline.
	api := &vaultAPI{client: newClient(roots), address: *address, namespace: c.Namespace, token: strings.TrimSpace(c.Token)}
	if !httpguts.ValidHeaderFieldValue(api.namespace + api.token) {
		return nil, run.Blockedf(reason.SecretManagerRefused, "the Vault token or vault.namespace has a line break or a control character. Remove it.")
	}
	api.client.CheckRedirect = followStandby
	return api, nil
}

// followStandby follows only what a standby node sends: one 307, for the same path.
func followStandby(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	if len(via) > 1 || next.Response.StatusCode != http.StatusTemporaryRedirect ||
		next.URL.Path != first.Path || next.URL.RawQuery != "" || first.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	return nil
}

// call returns errors that hold nothing of an answer but its status, since the
// server may be any that the provider can reach.
func (a *vaultAPI) call(ctx context.Context, r request) (reply, error) {
	if ctx.Err() != nil {
		return reply{}, networkCause("Vault", ctx.Err())
	}
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(linger, cancel) })()

	req, err := a.encode(lingering, r)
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
	// Many services answer with a field named data. Only Vault's may reach a module.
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
	// Vault's agent and proxy can be set to require the first.
	for name, value := range map[string]string{"X-Vault-Request": "true", "X-Vault-Token": a.token, "X-Vault-Namespace": a.namespace} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	return req, nil
}

// cleanPath gives a path one spelling, which cannot climb out of the API.
func cleanPath(p string) string { return path.Clean("/" + strings.TrimSpace(p))[1:] }
