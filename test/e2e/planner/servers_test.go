package planner

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	h "github.com/provideriac/provider-iac/test/harness"
)

// A hangingServer never answers, so a plan that reads a data source from it never ends.
type hangingServer struct {
	url              string
	arrived, waiting atomic.Int64
}

func newHangingServer(t *testing.T) *hangingServer {
	g := &hangingServer{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		g.arrived.Add(1)
		g.waiting.Add(1)
		defer g.waiting.Add(-1)
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	g.url = server.URL
	return g
}

func (g *hangingServer) module() string {
	return fmt.Sprintf("data \"terraform_remote_state\" \"slow\" {\n  backend = \"http\"\n  config = { address = %q }\n}", g.url)
}

// await waits until enough plans have arrived at the server, and exactly the given number are still waiting.
func (g *hangingServer) await(t *testing.T, arrived, waiting int64) {
	t.Helper()
	h.Eventually(t, fmt.Sprintf("%d of %d plans to hang", waiting, arrived), func() bool { return g.arrived.Load() >= arrived && g.waiting.Load() == waiting })
}

// A backend is an http state backend that holds one state, and records which HTTP methods each user has called.
type backend struct {
	url string

	mu      sync.Mutex
	state   []byte
	methods map[string][]string
}

func newBackend(t *testing.T) *backend {
	b := &backend{methods: map[string][]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if user, _, _ := r.BasicAuth(); !slices.Contains(b.methods[user], r.Method) {
			b.methods[user] = append(b.methods[user], r.Method)
		}
		switch r.Method {
		case http.MethodPost:
			b.state, _ = io.ReadAll(r.Body)
		case http.MethodGet:
			_, _ = w.Write(b.state)
		}
	}))
	t.Cleanup(server.Close)
	b.url = server.URL
	return b
}

func (b *backend) block(path string) string {
	return fmt.Sprintf("terraform {\n  backend \"http\" {\n    address = %[1]q\n    lock_address = %[1]q\n    unlock_address = %[1]q\n  }\n}", b.url+path)
}

func (b *backend) usedBy(user string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(slices.Values(b.methods[user]))
}
