package origin

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

// HTTP is a web server for archives.
type HTTP struct {
	*server

	handlers map[string]http.HandlerFunc
}

// NewHTTP starts a server with nothing on it.
func NewHTTP(tb testing.TB) *HTTP {
	tb.Helper()
	h := &HTTP{handlers: map[string]http.HandlerFunc{}}
	h.server = serve(tb, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		handler, ok := h.handlers[r.URL.Path]
		h.mu.Unlock()
		if !ok {
			handler = http.NotFound
		}
		handler(w, r)
	}))
	return h
}

// Put serves content, with an ETag, in place of whatever had that path. It
// returns the URL.
func (h *HTTP) Put(path string, content []byte) string {
	return h.Handle(path, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Etag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	})
}

// Handle is like Put, but serves the path with a handler.
func (h *HTTP) Handle(path string, handler http.HandlerFunc) string {
	path = "/" + strings.TrimPrefix(path, "/")
	h.mu.Lock()
	defer h.mu.Unlock()
	h.handlers[path] = handler
	return h.http.URL + path
}
