// Package chaos kills the provider at random moments. It checks, against a ledger kept outside the state, that no resource is lost
// or created twice without a report.
//
// The seed fixes the kills and each Workspace's edits. What a kill interrupts depends on timing, so two runs with the same seed are
// similar but not identical.
package chaos

import (
	"flag"
	"os"
	"testing"

	"github.com/provideriac/provider-iac/test/harness"
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the kills and the edits")
	kills = flag.Int("kills", 6, "how often to end the provider")
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
