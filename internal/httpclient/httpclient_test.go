package httpclient

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const limit = 8

func serve(t *testing.T, start func(*httptest.Server), h http.HandlerFunc) *httptest.Server {
	s := httptest.NewUnstartedServer(h)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(s)
	t.Cleanup(s.Close)
	return s
}

func get(ctx context.Context, roots *x509.CertPool, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	resp, err := (&http.Client{Transport: NewTransport(roots)}).Do(req)
	if err != nil {
		return nil, err
	}
	return ReadBody(resp, limit)
}

func body(size int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", size)) }
}

func TestClassify(t *testing.T) {
	plain := func(h http.HandlerFunc) string { return serve(t, (*httptest.Server).Start, h).URL }
	failure := func(url string) error {
		_, err := get(t.Context(), nil, url)
		return err
	}
	closed := serve(t, (*httptest.Server).Start, body(0))
	closed.Close()
	refused := failure(closed.URL)
	expired, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, late := get(expired, nil, plain(body(0)))

	for name, c := range map[string]struct {
		err  error
		want Failure
	}{
		"a body over the limit":    {failure(plain(body(limit + 1))), TooLarge},
		"a body that breaks off":   {failure(plain(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "2") })), Other},
		"an unknown CA":            {failure(serve(t, (*httptest.Server).StartTLS, body(0)).URL), UntrustedCertificate},
		"HTTPS to a plain server":  {failure(strings.Replace(plain(body(0)), "http", "https", 1)), PlainHTTP},
		"a closed port":            {refused, Unreachable},
		"a deadline":               {late, Timeout},
		"a look-up that times out": {&net.OpError{Op: "dial", Err: &net.DNSError{IsTimeout: true}}, UnknownHost},
	} {
		if got := Classify(c.err); c.err == nil || got != c.want {
			t.Errorf("%s: Classify(%v) = %d, want %d", name, c.err, got, c.want)
		}
	}
}

func TestAnExtraCAIsTrusted(t *testing.T) {
	s := serve(t, (*httptest.Server).StartTLS, body(limit))
	roots, ok := SystemCAsWith(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	got, err := get(t.Context(), roots, s.URL)
	if !ok || err != nil || len(got) != limit {
		t.Errorf("ok = %t, and the request gave %q, %v", ok, got, err)
	}
	if _, ok := SystemCAsWith("not PEM"); ok {
		t.Error("text with no certificate was accepted")
	}
}
