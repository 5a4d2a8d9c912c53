package credentials

import (
	"bytes"
	"crypto/x509"
	"io"
	"net/http"
	"time"

	"github.com/provideriac/provider-iac/internal/httpclient"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	requestTimeout = 30 * time.Second
	maxReply       = 2 << 20
)

// newClient returns a client for a secret manager. The client follows no redirect, and reads each
// response whole, up to maxReply. It trusts only the CAs in roots, or the system's if roots is nil.
func newClient(roots *x509.CertPool) *http.Client {
	transport := httpclient.NewTransport(roots)
	transport.DisableKeepAlives = true // A connection would outlive its run, or go stale between two renewals.
	return &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: httpclient.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			resp, err := transport.RoundTrip(req)
			if err != nil {
				return nil, err
			}
			body, err := httpclient.ReadBody(resp, maxReply)
			if err != nil {
				return nil, err
			}
			resp.Body = io.NopCloser(bytes.NewReader(body))
			return resp, nil
		}),
	}
}

// networkCause explains a request that got no complete response.
func networkCause(server string, err error) error {
	switch httpclient.Classify(err) {
	case httpclient.TooLarge:
		return run.Blockedf(reason.SecretManagerRefused, "the answer from %s is over %d MiB. Use a smaller secret.", server, maxReply>>20)
	case httpclient.UntrustedCertificate:
		return run.Blockedf(reason.SecretManagerRefused, "the certificate of %s is not trusted. Check that it is current, for this host, and from a CA that the config or the system trusts.", server)
	case httpclient.PlainHTTP:
		return run.Blockedf(reason.SecretManagerRefused, "%s does not speak HTTPS. Check the scheme and the port.", server)
	case httpclient.UnknownHost:
		return run.Failedf(reason.SecretManagerUnavailable, "the host name of %s does not resolve; check its spelling and the cluster's DNS", server)
	default:
		return run.Failedf(reason.SecretManagerUnavailable, "%s cannot be reached, or did not answer in time; check its address, and that the network allows the connection", server)
	}
}

// statusCause explains an HTTP status for which the caller has no better message.
func statusCause(server string, status int) error {
	// These may go away by themselves. Vault answers 412 from a node whose replication is behind.
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests ||
		status == http.StatusRequestTimeout || status == http.StatusPreconditionFailed {
		return run.Failedf(reason.SecretManagerUnavailable, "%s answered with status %d; see its log if this goes on", server, status)
	}
	return run.Blockedf(reason.SecretManagerRefused, "%s answered with status %d. Check its address, and see its log.", server, status)
}
