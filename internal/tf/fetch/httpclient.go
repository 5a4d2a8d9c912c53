package fetch

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/httpclient"
	"github.com/provideriac/provider-iac/internal/model/address"
)

const (
	connectTimeout = 30 * time.Second
	stallTimeout   = time.Minute
	maxRedirects   = 10
	maxReplyBytes  = 16 << 20 // for anything but an archive
)

// A web makes a fetch's requests, with the run's proxy and certificates.
type web struct {
	keys  []address.Key
	proxy func(*url.URL) (*url.URL, error)
	cas   string // trusted everywhere

	mu         sync.Mutex
	transports map[string]*http.Transport // by the CA that a key adds
}

func newWeb(access Access) (*web, error) {
	w := &web{keys: access.Keys, proxy: proxyConfig(access.Env).ProxyFunc(), transports: map[string]*http.Transport{}}
	for _, name := range []string{"SSL_CERT_FILE", "AWS_CA_BUNDLE"} {
		if access.Env[name] == "" {
			continue
		}
		pem, ok := readNamedFile(access.Env[name])
		if !ok || !x509.NewCertPool().AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s does not name a readable file of PEM certificates; %s", name, fileAdvice)
		}
		w.cas += string(pem) + "\n"
	}
	return w, nil
}

func (w *web) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.transports {
		t.CloseIdleConnections()
	}
}

// trusting returns a transport that also trusts ca.
func (w *web) trusting(ca string) *http.Transport {
	w.mu.Lock()
	defer w.mu.Unlock()
	if t, ok := w.transports[ca]; ok {
		return t
	}
	roots, _ := httpclient.SystemCAsWith(w.cas + ca) // Both were checked when they were read.
	t := httpclient.NewTransport(roots)
	t.Proxy = func(r *http.Request) (*url.URL, error) { return w.proxy(r.URL) }
	t.DialContext = dial
	t.ForceAttemptHTTP2 = true
	t.DisableCompression = true // Checksums and ETags describe the bytes as the server stores them.
	w.transports[ca] = t
	return t
}

// client trusts for each request the CA of the key that fits it. A registry's
// URLs are not its modules' addresses, so for its host the login names the CA.
func (w *web) client(l login) *http.Client {
	return &http.Client{
		Transport: httpclient.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if l.ca != "" && address.PrefixOf(r.URL).Host == l.caHost {
				return w.trusting(l.ca).RoundTrip(r)
			}
			return w.trusting(address.KeyFor(w.keys, address.PrefixOf(r.URL), address.Key.HasCA).CA).RoundTrip(r)
		}),
		CheckRedirect: checkRedirect,
	}
}

// header returns the Authorization of the key that fits a URL, if any does.
func (w *web) header(u *url.URL) string {
	return address.KeyFor(w.keys, address.PrefixOf(u), address.Key.HasLogin).Header()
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

func dial(ctx context.Context, network, host string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, host)
	if err != nil {
		return nil, err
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
// Without a header, each request gets the key that fits its URL.
type login struct {
	header, fix string

	// keyed means that the header is a registry's key, which follows no redirect.
	keyed      bool
	ca, caHost string
}

// request returns a successful response, or a cause that is fit to show.
func (f *fetcher) request(ctx context.Context, method, target string, l login) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, target, http.NoBody)
	if err != nil {
		return nil, address.ErrBadURL
	}
	req.Header.Set("User-Agent", httpclient.UserAgent)
	authorize(req, cmp.Or(l.header, f.web.header(req.URL)))
	client := f.web.client(l)
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		err := checkRedirect(next, via)
		if l.keyed || l.header == "" || next.Header.Get("Authorization") == "" {
			authorize(next, f.web.header(next.URL))
		}
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, networkCause(err)
	}
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusNoContent {
		_ = resp.Body.Close()
		return nil, statusCause(resp.StatusCode, l.fix)
	}
	return resp, nil
}

func authorize(req *http.Request, header string) {
	if req.Header.Del("Authorization"); header != "" {
		req.Header.Set("Authorization", header)
	}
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
