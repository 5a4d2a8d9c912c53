// Package cli tests the built kubectl-iac against a real API server and the provider.
package cli

import (
	"fmt"
	"os"
	"testing"

	"github.com/provideriac/provider-iac/test/harness"
)

// binDir holds the built program.
var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "kubectl-iac"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := harness.Main(m)
	os.RemoveAll(binDir)
	os.Exit(code)
}
