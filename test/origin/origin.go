// Package origin serves modules on loopback, in every way that a Workspace can
// fetch them. Each server ends with its test.
package origin

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// server is what all the HTTP origins share.
type server struct {
	tb   testing.TB
	http *httptest.Server

	mu             sync.Mutex
	user, password string
	requests       int
}

func serve(tb testing.TB, handler http.Handler) *server {
	tb.Helper()
	s := &server{tb: tb}
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		s.mu.Lock()
		s.requests++
		allowed := s.user == "" || user == s.user && password == s.password
		s.mu.Unlock()
		if !allowed {
			w.Header().Set("WWW-Authenticate", `Basic realm="origin"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	tb.Cleanup(s.Close)
	return s
}

// RequireAuth makes the server ask for basic authentication from now on.
func (s *server) RequireAuth(user, password string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.user, s.password = user, password
}

// Requests counts every request so far, refused ones too.
func (s *server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Host returns the server's address and port.
func (s *server) Host() string { return s.http.Listener.Addr().String() }

// Close makes the server unreachable.
func (s *server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
