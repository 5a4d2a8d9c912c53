package harness

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
)

// A SilentCloud is an endpoint that can be made to accept requests and never answer them.
type SilentCloud struct {
	*httptest.Server

	// Silent holds back the answers to later requests, and Waiting counts those that are held.
	Silent  atomic.Bool
	Waiting atomic.Int64

	// Answer ends the silence for good.
	Answer func()
}

// NewSilentCloud starts an endpoint that answers every request with body, until it is made silent.
func NewSilentCloud(t testing.TB, body string) *SilentCloud {
	t.Helper()
	answering := make(chan struct{})
	cloud := &SilentCloud{Answer: sync.OnceFunc(func() { close(answering) })}
	cloud.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cloud.Silent.Load() {
			cloud.Waiting.Add(1)
			defer cloud.Waiting.Add(-1)
			select {
			case <-answering:
			case <-r.Context().Done():
			}
		}
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(cloud.Close)
	t.Cleanup(cloud.Answer)
	return cloud
}
