// Package httpclient holds what the provider's outgoing HTTP clients share: the transport's
// defaults, extra CAs, a bound on response bodies, and the kinds of network failure.
//
// Redirects, credentials, retries and the wording of errors differ for each kind of server, so
// they stay with the callers.
package httpclient

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
)

// UserAgent is the name by which the provider introduces itself to servers.
const UserAgent = "provider-iac"

const maxHeaderBytes = 64 << 10

// NewTransport returns a transport that uses the proxy of the provider's environment, and trusts
// the CAs in roots. With nil, it trusts the system's CAs. The caller may adjust the transport.
func NewTransport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		TLSClientConfig:        &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

// SystemCAsWith returns the system's CAs together with those in pem, for NewTransport. ok is
// false if pem is not empty and yet holds no certificate.
func SystemCAsWith(pem string) (roots *x509.CertPool, ok bool) {
	if pem == "" {
		return nil, true // With a nil pool, crypto/tls loads the system's CAs only when it needs them.
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	return roots, roots.AppendCertsFromPEM([]byte(pem))
}

// ReadBody reads and closes a response's body. A body of more than limit bytes gives an error of
// the kind TooLarge. Reading the whole body before parsing it means that a broken connection is
// never mistaken for a malformed response.
func ReadBody(resp *http.Response, limit int64) ([]byte, error) {
	defer resp.Body.Close()
	return io.ReadAll(http.MaxBytesReader(nil, resp.Body, limit))
}

// A RoundTripFunc is a function that serves as an http.RoundTripper.
type RoundTripFunc func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f RoundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }
