package interruption

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"

	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

// endpoints are the addresses of one provider's metrics and probes.
type endpoints struct {
	t               *testing.T
	metrics, probes string
}

func newEndpoints(t *testing.T) *endpoints {
	t.Helper()
	address := func() string {
		port, err := daemon.FreePort(t.Context())
		h.Must(t, err)
		return "127.0.0.1:" + strconv.Itoa(port)
	}
	return &endpoints{t: t, metrics: address(), probes: address()}
}

func (e *endpoints) args() []string {
	return []string{"--metrics-bind-address=" + e.metrics, "--health-probe-bind-address=" + e.probes}
}

// request returns the status and the body, or 0 if nothing answers.
func request(t *testing.T, method, url string) (int, string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, http.NoBody)
	h.Must(t, err)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, ""
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	h.Must(t, err)
	return resp.StatusCode, string(body)
}

func (e *endpoints) awaitProbe(probe string, want int) {
	e.t.Helper()
	h.Eventually(e.t, fmt.Sprintf("%s to answer %d", probe, want), func() bool {
		status, _ := request(e.t, http.MethodGet, "http://"+e.probes+probe)
		return status == want
	})
}

// samples maps each of the provider's iac_ series, as /metrics prints it, to its value.
type samples map[string]float64

func (e *endpoints) scrape() samples {
	e.t.Helper()
	var status int
	var body string
	h.Eventually(e.t, "/metrics", func() bool {
		status, body = request(e.t, http.MethodGet, "http://"+e.metrics+"/metrics")
		return status == http.StatusOK
	})
	all := samples{}
	for line := range strings.Lines(body) {
		if series, text, ok := strings.Cut(strings.TrimSpace(line), " "); ok && strings.HasPrefix(series, "iac_") {
			value, err := strconv.ParseFloat(text, 64)
			h.Must(e.t, err)
			all[series] = value
		}
	}
	return all
}

// containing returns the samples whose series contains text.
func (s samples) containing(text string) samples {
	some := maps.Clone(s)
	maps.DeleteFunc(some, func(series string, _ float64) bool { return !strings.Contains(series, text) })
	return some
}

func (e *endpoints) is(series string, want float64) {
	e.t.Helper()
	h.Eventually(e.t, fmt.Sprintf("%s to be %g", series, want), func() bool {
		got, ok := e.scrape()[series]
		return ok && got == want
	})
}

func (e *endpoints) atLeast(series string, want float64) {
	e.t.Helper()
	h.Eventually(e.t, fmt.Sprintf("%s to reach %g", series, want), func() bool { return e.scrape()[series] >= want })
}
