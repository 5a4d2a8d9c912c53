package delve

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

func TestMain(m *testing.M) { os.Exit(h.Main(m)) }

// The provider is built and started as `make debug` does it.
func TestDelveStopsTheProviderInAReconcile(t *testing.T) {
	binary, err := controlplane.Build{Debug: true}.Provider(t.Context(), t.TempDir())
	h.Must(t, err)
	port, err := daemon.FreePort(t.Context())
	h.Must(t, err)
	address := fmt.Sprint("127.0.0.1:", port)

	c := h.New(t, h.Options{NoProvider: true})
	provider := c.StartProvider(t, controlplane.ProviderOptions{Binary: binary, Delve: address})
	defer provider.Stop()
	StopsInAReconcile(t, address, c.Tenant(t))
}

func TestThePageShowsTheBreakpointThatIsTested(t *testing.T) {
	page, err := os.ReadFile("../../docs/debugging.md")
	h.Must(t, err)
	breakpoint, _, _ := strings.Cut(session, "\n")
	h.Contains(t, string(page), breakpoint)
}
