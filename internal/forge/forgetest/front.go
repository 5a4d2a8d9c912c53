// Package forgetest has fakes of GitHub and GitLab, and a proxy that injects faults in front of any
// forge. Each stops when its test ends.
package forgetest

import (
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"
)

// A Front serves a forge over HTTPS on loopback, logs its requests, and can inject a Fault.
type Front struct {
	// URL is https://host:port, and CA its certificate in PEM.
	URL, CA string

	mu    sync.Mutex
	fault Fault
	log   []Exchange
}

// An Exchange is a request that reached the forge or a Fault.
type Exchange struct {
	Method, Path string

	// Status is 0 if the connection was dropped.
	Status int
}

// A Fault answers instead of the forge, and may pass the request on to it.
type Fault func(w http.ResponseWriter, r *http.Request, forge http.Handler)

// Refuse is a Fault that answers every request with status, and with header's
// pairs of name and value.
func Refuse(status int, header ...string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
	}
}

// LoseWrites is a Fault that lets writes happen, and drops the connection in
// place of their answer.
func LoseWrites(w http.ResponseWriter, r *http.Request, forge http.Handler) {
	if r.Method == http.MethodGet {
		forge.ServeHTTP(w, r)
		return
	}
	forge.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// NewFront serves forge.
func NewFront(tb testing.TB, forge http.Handler) *Front {
	tb.Helper()
	f := &Front{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f.serve(w, r, forge) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Some tests drop connections on purpose.
	server.StartTLS()
	tb.Cleanup(server.Close)
	f.URL, f.CA = server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return f
}

// NewProxy puts a Front in front of a real forge, which client can reach.
func NewProxy(tb testing.TB, address string, client *http.Client) *Front {
	tb.Helper()
	target, err := url.Parse(address)
	if err != nil {
		tb.Fatal(err)
	}
	return NewFront(tb, &httputil.ReverseProxy{Transport: client.Transport, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }})
}

// serve logs before it answers, so that a client never outruns the log.
func (f *Front) serve(w http.ResponseWriter, r *http.Request, forge http.Handler) {
	f.mu.Lock()
	fault := f.fault
	f.mu.Unlock()
	answer := httptest.NewRecorder()
	func() {
		exchange := Exchange{Method: r.Method, Path: r.URL.Path}
		defer func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.log = append(f.log, exchange)
		}()
		if fault == nil {
			forge.ServeHTTP(answer, r)
		} else {
			fault(answer, r, forge)
		}
		exchange.Status = answer.Code
	}()
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

// Fail sends every later request to fault. Pass nil to end that.
func (f *Front) Fail(fault Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = fault
}

// Drain returns the exchanges since the last call.
func (f *Front) Drain() []Exchange {
	f.mu.Lock()
	defer f.mu.Unlock()
	exchanges := f.log
	f.log = nil
	return exchanges
}
