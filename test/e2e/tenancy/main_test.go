// Package tenancy tests that a tenant has only its own power: grants, credentials,
// the sandbox and redaction, through the built provider.
package tenancy

import (
	"os"
	"testing"

	"github.com/provideriac/provider-iac/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
