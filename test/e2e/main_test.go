// Package e2e tests the provider as its users meet it: the built program, a real
// API server, and real engines and providers.
package e2e

import (
	"os"
	"testing"

	"github.com/provideriac/provider-iac/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
