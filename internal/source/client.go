package source

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/provideriac/provider-iac/internal/sandbox"
)

const (
	connectTimeout = 30 * time.Second
	stallTimeout   = time.Minute
	maxRedirects   = 10
	maxReplyBytes  = 16 << 20 // for anything but an archive
	userAgent      = "provider-iac"
)

// newClient returns a client with the run's proxy and certificates.
func newClient(env map[string]string) (*http.Client, error) {
	roots, err := trustedRoots(env)
	if err != nil {
		return nil, err
	}
	proxy := proxyConfig(env).ProxyFunc()
	return &http.Client{
		CheckRedirect: checkRedirect,
		Transport: &http.Transport{
			Proxy:             func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
			DialContext:       dial,
			TLSClientConfig:   &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			ForceAttemptHTTP2: true,
			// Checksums and ETags are those of the bytes as they are stored.
			DisableCompression: true,
		},
	}, nil
}

func proxyConfig(env map[string]string) *httpproxy.Config {
	host := sandbox.HostEnv()
	lookup := func(names ...string) string {
		for _, vars := range []map[string]string{env, host} {
			for _, name := range names {
				if value, ok := vars[name]; ok {
					return value
				}
			}
		}
		return ""
	}
	return &httpproxy.Config{
		HTTPProxy:  lookup("HTTP_PROXY", "http_proxy"),
		HTTPSProxy: lookup("HTTPS_PROXY", "https_proxy"),
		NoProxy:    lookup("NO_PROXY", "no_proxy"),
	}
}

func trustedRoots(env map[string]string) (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, name := range []string{"SSL_CERT_FILE", "AWS_CA_BUNDLE"} {
		if env[name] == "" {
			continue
		}
		if pem, ok := readNamedFile(env[name]); !ok || !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s does not name a readable file of PEM certificates; give it an absolute path", name)
		}
	}
	return roots, nil
}

// readNamedFile reads a file that a variable names, unless that would never end.
func readNamedFile(name string) ([]byte, bool) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() == 0 || info.Size() > maxReplyBytes {
		return nil, false
	}
	content, err := os.ReadFile(name)
	return content, err == nil
}

// checkRedirect is stricter than net/http, which lets credentials follow to a
// subdomain or another port.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errRedirects
	}
	first := via[0].URL
	if via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errDowngrade
	}
	next.Header.Del("Referer") // It would carry a signed query.
	if next.URL.Host != first.Host {
		next.Header.Del("Authorization")
		next.Header.Del("X-Amz-Security-Token")
	}
	return nil
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, fmt.Errorf("cannot connect: %w", err)
	}
	return impatientConn{conn}, nil
}

// An impatientConn gives up on a silent server, however long a busy one takes.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(stallTimeout)) // A closed connection fails the read too.
	return c.Conn.Read(p)
}

// A login is an Authorization header, and advice for when it is not enough.
type login struct {
	header, fix string
}

// request returns a successful response, or a cause that is fit to show.
func (f *fetcher) request(ctx context.Context, method, target string, l login) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, target, http.NoBody)
	if err != nil {
		return nil, errBadURL
	}
	req.Header.Set("User-Agent", userAgent)
	if l.header != "" {
		req.Header.Set("Authorization", l.header)
	}
	resp, err := f.client.Do(req)
	if err != nil {
		return nil, networkCause(err)
	}
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusNoContent {
		_ = resp.Body.Close()
		return nil, statusCause(resp.StatusCode, l.fix)
	}
	return resp, nil
}

// A reply is a small response, read whole.
type reply struct {
	url    *url.URL // after redirects
	header http.Header
	body   []byte
}

func (f *fetcher) read(ctx context.Context, target string, l login) (reply, error) {
	resp, err := f.request(ctx, http.MethodGet, target, l)
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes))
	if err != nil {
		return reply{}, networkCause(err)
	}
	return reply{url: resp.Request.URL, header: resp.Header, body: body}, nil
}
