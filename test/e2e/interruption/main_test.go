// Package interruption tests how signals, outages and damage affect runs and states, and the metrics and backups
// that an operator relies on.
//
// The tests keep the default lease duration. A short lease would save some waiting, but on a busy machine it
// could expire under a healthy run.
package interruption

import (
	"os"
	"testing"

	"github.com/provideriac/provider-iac/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
