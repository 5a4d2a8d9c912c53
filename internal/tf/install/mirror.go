package install

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/provideriac/provider-iac/internal/httpclient"
)

// maxFileSize bounds each file of a release. Archives are about 40 MiB.
const maxFileSize = 256 << 20

// A mirrorClient is the HTTP transport for one download from a mirror. It adds the mirror's password
// to requests itself, so that the download libraries never see it: their errors quote URLs. It also
// records the last failed request, because the libraries hide or misreport those.
type mirrorClient struct {
	url       string // without credentials or a trailing slash
	publicKey string

	origin  url.URL
	next    http.RoundTripper
	failure error
}

func newTransport() *http.Transport {
	t := httpclient.NewTransport(nil)
	t.DialContext = (&net.Dialer{Timeout: 30 * time.Second}).DialContext
	t.TLSHandshakeTimeout = 30 * time.Second
	t.ResponseHeaderTimeout = 2 * time.Minute
	t.DisableKeepAlives = true // Downloads are rare.
	// Some servers label a .tar.gz as gzip-encoded, but its checksum is of the compressed bytes.
	t.DisableCompression = true
	return t
}

func newMirrorClient(m Mirror, next http.RoundTripper) (*mirrorClient, error) {
	u, err := url.Parse(strings.TrimSpace(m.URL))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the mirror's address must be an http:// or https:// URL with no query")
	}
	s := &mirrorClient{origin: *u, next: next, publicKey: strings.TrimPrefix(m.PublicKey, "\uFEFF")}
	u.User = nil
	s.url = strings.TrimRight(u.String(), "/")
	return s, nil
}

func (s *mirrorClient) client() *http.Client { return &http.Client{Transport: s} }

// RoundTrip implements http.RoundTripper.
func (s *mirrorClient) RoundTrip(req *http.Request) (*http.Response, error) {
	if user := s.origin.User; user != nil && req.URL.Scheme == s.origin.Scheme && req.URL.Host == s.origin.Host {
		password, _ := user.Password()
		req = req.Clone(req.Context())
		req.SetBasicAuth(user.Username(), password)
	}

	// Errors name the URL that was first requested, because a redirect's URL may hold a token.
	first := req
	for first.Response != nil {
		first = first.Response.Request
	}
	file := first.URL

	resp, err := s.next.RoundTrip(req)
	if err != nil {
		return nil, s.unreachable(file, err)
	}
	if resp.StatusCode >= http.StatusBadRequest {
		_ = resp.Body.Close()
		if resp.StatusCode == http.StatusNotFound {
			s.failure = fmt.Errorf("%w: %s does not exist; check engine.version, and that the mirror has it", ErrUnknownVersion, file)
			return nil, s.failure
		}
		return nil, s.unreachable(file, fmt.Errorf("the server answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
	}

	// hc-install insists on exact content types and a known length, which a plain file server or a
	// proxy may not give. The signature verifies the content anyway.
	switch path.Ext(file.Path) {
	case ".json":
		resp.Header.Set("Content-Type", "application/json")
	case ".zip":
		resp.Header.Set("Content-Type", "application/zip")
	}
	resp.ContentLength = max(resp.ContentLength, 0)

	resp.Body = &checkedBody{ReadCloser: resp.Body, fail: func(err error) error { return s.unreachable(file, err) }}
	return resp, nil
}

func (s *mirrorClient) unreachable(file *url.URL, cause error) error {
	// Leave out the local port, which would make the message differ on every retry.
	if op, ok := errors.AsType[*net.OpError](cause); ok {
		cause = op.Err
	}
	s.failure = fmt.Errorf("%w: %s: %w", ErrUnreachable, file, cause)
	return s.failure
}

func (s *mirrorClient) badSignature() error {
	return fmt.Errorf("%w: check the files at %s, and the key that the provider was given for them", ErrSignature, s.url)
}

func (s *mirrorClient) badChecksum() error {
	return fmt.Errorf("%w: the copy at %s is damaged or was changed", ErrChecksum, s.url)
}

// A checkedBody calls fail if the response breaks off or is too large.
type checkedBody struct {
	io.ReadCloser

	size int64
	fail func(error) error
}

func (b *checkedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.size += int64(n)
	if b.size > maxFileSize {
		err = fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.fail(err)
	}
	return n, err
}
