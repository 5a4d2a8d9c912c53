package credentials

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	requestTimeout = 30 * time.Second
	maxReply       = 2 << 20
	maxHeaders     = 64 << 10
)

// newClient returns a client that follows no redirect. Of the provider's environment it
// takes only the proxy, and the system's certificates if roots is nil.
func newClient(roots *x509.CertPool) *http.Client {
	return &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: bounded{&http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			MaxResponseHeaderBytes: maxHeaders,
			// A connection would outlive its run, or go stale between two renewals.
			DisableKeepAlives: true,
		}},
	}
}

// A bounded transport reads each answer whole, up to maxReply. A broken connection
// is then never taken for an answer that does not parse.
type bounded struct{ next http.RoundTripper }

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := b.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxReply))
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// networkCause explains a request that got no complete answer. The error's own
// message is never passed on: it has ports that vary, and bytes of the server's.
func networkCause(server string, err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return run.Blockedf(reason.SecretManagerRefused, "the answer from %s is over %d MiB. Use a smaller secret.", server, maxReply>>20)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return run.Blockedf(reason.SecretManagerRefused, "the certificate of %s is not trusted. Check that it is current, for this host, and from a CA that the config or the system trusts.", server)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return run.Blockedf(reason.SecretManagerRefused, "%s does not speak HTTPS. Check the scheme and the port.", server)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("the host name of %s does not resolve; check its spelling and the cluster's DNS", server)
	}
	return fmt.Errorf("%s cannot be reached, or did not answer in time; check its address, and that the network allows the connection", server)
}

// statusCause explains a status that has no more particular meaning.
func statusCause(server string, status int) error {
	if passing(status) {
		return fmt.Errorf("%s answered with status %d; see its log if this goes on", server, status)
	}
	return run.Blockedf(reason.SecretManagerRefused, "%s answered with status %d. Check its address, and see its log.", server, status)
}

// passing reports whether a status may go away by itself. Vault answers 412 from a
// node that is behind.
func passing(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests ||
		status == http.StatusRequestTimeout || status == http.StatusPreconditionFailed
}
