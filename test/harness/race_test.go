package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/tools"
)

func TestARaceInAKilledProviderIsReported(t *testing.T) {
	tools.SkipIfShort(t)
	binary := filepath.Join(t.TempDir(), "provider")
	Must(t, os.WriteFile(binary, []byte("#!/bin/sh\nprintf 'WARNING: DATA RACE\\nWrite at 0x1\\n' >&2\nexec sleep 600\n"), 0o755))
	c := &Cluster{ProviderKubeconfig: "unused", WorkDir: "unused"}
	provider := c.StartProvider(t, controlplane.ProviderOptions{Binary: binary})
	Eventually(t, "the report", func() bool { return strings.Contains(c.Log(), "Write at") })
	provider.Kill()

	err := c.stop()
	if err == nil {
		t.Fatal("the race was not reported")
	}
	Contains(t, err.Error(), "Write at 0x1")
}
