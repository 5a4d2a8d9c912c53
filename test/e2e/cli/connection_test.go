package cli

import (
	"testing"

	"github.com/provideriac/provider-iac/test/harness"
)

func TestHelpNeedsNoCluster(t *testing.T) {
	t.Parallel()
	harness.Contains(t, offline(t).ok("--help").stdout, "Workspaces")
}
