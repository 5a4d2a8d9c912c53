// Package chaos ends the provider at random moments, and checks against a ledger
// outside the state that nothing is lost or made twice in silence.
//
// The seed fixes the kills and each Workspace's edits. What they meet depends on
// timing, so two runs with one seed are alike but not the same.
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
