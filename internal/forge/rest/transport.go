// Package rest holds what the clients for GitHub, GitLab and Gitea share: an HTTP transport with
// authentication, caching and rate limits, error messages, and paging.
package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/httpclient"
)

const (
	requestTimeout = 30 * time.Second
	retryPause     = 250 * time.Millisecond
	maxReply       = 32 << 20
	maxRedirects   = 3
)

// A Login says how to authenticate requests.
type Login struct {
	// Header names the HTTP header. Its value is Prefix followed by the token.
	Header, Prefix string

	Token func(context.Context) (string, error)

	// Refused, if set, is called with a token that the forge did not accept.
	Refused func(token string)
}

// Token returns the Secret's token, for a Login.
func Token(cfg forge.Config) (func(context.Context) (string, error), error) {
	token := cfg.Value(forge.KeyToken)
	if token == "" {
		return nil, fmt.Errorf("the Secret has no %q; add an access token under that key", forge.KeyToken)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("the Secret's %q has a space, a line break or a character outside ASCII; store the token alone", forge.KeyToken)
	}
	return func(context.Context) (string, error) { return token, nil }, nil
}

// A transport sends the requests of one Login, so its cache and its rate limit are never shared
// between accounts. It returns either a successful response or an *Error. So the forges' client
// libraries never retry, follow a redirect or quote a response themselves.
type transport struct {
	next    http.RoundTripper
	api     *url.URL
	login   Login
	timeout time.Duration
	now     func() time.Time
	cache   cache

	mu    sync.Mutex
	until time.Time // when the rate limit ends
}

// NewClient returns a client that talks only to the host in api. It uses the provider's proxy
// settings, and trusts the system's CAs and the Secret's ca.crt.
func NewClient(cfg forge.Config, api string, login Login) (*http.Client, error) {
	u, err := url.Parse(api)
	if err != nil {
		return nil, errors.New("the API's address is not a URL; set apiURL")
	}
	roots, ok := httpclient.SystemCAsWith(cfg.Value(forge.KeyCA))
	if !ok {
		return nil, fmt.Errorf("the Secret's %q has no certificate in PEM", forge.KeyCA)
	}
	next := httpclient.NewTransport(roots)
	next.IdleConnTimeout = 20 * time.Second // Nobody closes a client, so its connections must time out.
	return &http.Client{Transport: &transport{next: next, api: u, login: login, timeout: requestTimeout, now: time.Now}}, nil
}

// A reply is a response whose body has been read.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil {
		defer req.Body.Close()
		var err error
		if body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
	}
	if err := t.checkRateLimit(); err != nil {
		return nil, err
	}
	token, err := t.login.Token(req.Context())
	if err != nil {
		// The Error has no status, so that a 404 from the login is not mistaken for a 404 from this
		// request.
		return nil, &Error{cause: err}
	}
	out := req.Clone(req.Context())
	out.Host = ""
	out.Header.Set(t.login.Header, t.login.Prefix+token)
	out.Header.Set("User-Agent", httpclient.UserAgent)

	r, err := t.follow(out, body)
	if err != nil {
		return nil, err
	}
	if r.status == http.StatusUnauthorized && t.login.Refused != nil {
		t.login.Refused(token)
	}
	if r.status >= http.StatusMultipleChoices {
		return nil, t.statusError(r, token)
	}
	return &http.Response{
		Status: http.StatusText(r.status), StatusCode: r.status, Header: r.header.Clone(), Request: req,
		Body: io.NopCloser(bytes.NewReader(r.body)), ContentLength: int64(len(r.body)),
	}, nil
}

// follow sends a request, and follows redirects on the same host. Forges redirect after a repository
// is renamed.
func (t *transport) follow(req *http.Request, body []byte) (reply, error) {
	for range maxRedirects + 1 {
		if req.URL.Scheme != t.api.Scheme || !strings.EqualFold(req.URL.Host, t.api.Host) {
			return reply{}, failure(ErrNotAPI, "%s redirects to another host or scheme, where credentials are not sent", t.api.Host)
		}
		send := t.send
		if req.Method == http.MethodGet {
			send = t.get
		}
		r, err := send(req, body)
		if err != nil || !redirects(req.Method, r.status) {
			return r, err
		}
		if req.URL, err = req.URL.Parse(r.header.Get("Location")); err != nil {
			break
		}
	}
	return reply{}, failure(ErrNotAPI, "the redirects of %s lead nowhere", t.api.Host)
}

// redirects reports whether a status is a redirect that is safe to follow. After a write, 302 and 303
// may mean that the write is already done.
func redirects(method string, status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	case http.StatusFound, http.StatusSeeOther:
		return method == http.MethodGet
	}
	return false
}

// get sends a GET, and uses the cache if the forge answers 304. It retries once after a broken
// connection or a server error.
func (t *transport) get(req *http.Request, _ []byte) (reply, error) {
	key := req.Header.Get("Accept") + " " + req.URL.String()
	known, ok := t.cache.get(key)
	if ok {
		req = req.Clone(req.Context())
		req.Header.Set("If-None-Match", known.header.Get("ETag"))
	}
	r, err := t.send(req, nil)
	if errors.Is(err, errConnection) || r.status >= http.StatusInternalServerError && r.header.Get("Retry-After") == "" {
		select {
		case <-req.Context().Done():
			return reply{}, req.Context().Err()
		case <-time.After(retryPause):
		}
		r, err = t.send(req, nil)
	}
	switch {
	case ok && r.status == http.StatusNotModified:
		// The ETag covers only the body. The headers, with the links to other pages, may have changed.
		known.header = known.header.Clone()
		maps.Copy(known.header, r.header)
		return known, nil
	case r.status == http.StatusOK && r.header.Get("ETag") != "":
		t.cache.put(key, r)
	}
	return r, err
}

// send makes one request, and reads the whole response.
func (t *transport) send(req *http.Request, body []byte) (reply, error) {
	ctx, cancel := context.WithTimeout(req.Context(), t.timeout)
	defer cancel()
	out := req.WithContext(ctx)
	out.Body, out.GetBody, out.ContentLength = nil, nil, int64(len(body))
	if len(body) > 0 {
		// With GetBody, net/http can retry if an idle connection was closed before anything was sent.
		out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		out.Body = io.NopCloser(bytes.NewReader(body))
	}
	resp, err := t.next.RoundTrip(out) //nolint:bodyclose // ReadBody closes it.
	if err != nil {
		return reply{}, t.networkCause(req.Context(), err)
	}
	answer, err := httpclient.ReadBody(resp, maxReply)
	if err != nil {
		return reply{}, t.networkCause(req.Context(), err)
	}
	return reply{status: resp.StatusCode, header: resp.Header, body: answer}, nil
}
