// Package chaos kills the provider at random moments. It checks, against a ledger kept outside the state, that every answered create
// is recovered, that nothing is made twice without an Approval, and that a Workspace waits only for a create that was in flight.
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
	kills = flag.Int("kills", 6, "how often to end the provider with SIGKILL")
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
