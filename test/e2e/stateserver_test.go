package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	h "github.com/provideriac/provider-iac/test/harness"
)

// A stateServer speaks the protocol of the engines' http backend.
type stateServer struct {
	url string

	mu     sync.Mutex
	states texts
	reads  int
	held   bool
}

func newStateServer(t *testing.T) *stateServer {
	s := &stateServer{states: texts{}}
	server := httptest.NewServer(s)
	s.url = server.URL
	t.Cleanup(server.Close)
	t.Cleanup(func() { s.hold(false) })
	return s
}

func (s *stateServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method == http.MethodPost {
		s.states[r.URL.Path] = string(body)
		return
	}
	s.reads++
	for s.held {
		s.mu.Unlock()
		time.Sleep(20 * time.Millisecond)
		s.mu.Lock()
	}
	if s.states[r.URL.Path] == "" {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = io.WriteString(w, s.states[r.URL.Path])
}

func (s *stateServer) state(path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.states[path]
}

// hold makes reads wait, or lets them go on.
func (s *stateServer) hold(held bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = held
}

// dataSource returns a block that reads from the server once in each plan, so that
// a test can count plans and hold one open. It needs no provider.
func (s *stateServer) dataSource() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.states["/probe"] = `{"version":4,"terraform_version":"1.5.0","serial":1,"lineage":"probe","outputs":{},"resources":[]}`
	return fmt.Sprintf(`
data "terraform_remote_state" "probe" {
  backend = "http"
  config  = { address = "%s/probe" }
}
`, s.url)
}

func (s *stateServer) plans() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reads
}

func (s *stateServer) awaitPlans(t *testing.T, count int) {
	t.Helper()
	h.Eventually(t, fmt.Sprint("plan number ", count), func() bool { return s.plans() >= count })
}

// empty removes a state's resources and outputs, as a destroy does.
func (s *stateServer) empty(t *testing.T, path string) {
	var state map[string]json.RawMessage
	h.Must(t, json.Unmarshal([]byte(s.state(path)), &state))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.states[path] = fmt.Sprintf(`{"version":4,"terraform_version":%s,"serial":99,"lineage":%s,"outputs":{},"resources":[]}`,
		state["terraform_version"], state["lineage"])
}

// replace changes some text in a state.
func (s *stateServer) replace(path, old, with string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.states[path] = strings.ReplaceAll(s.states[path], old, with)
}
