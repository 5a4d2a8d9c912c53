// Package interruption tests what signals, outages and damage do to runs and
// states, and what an operator has for watching and restoring them.
//
// The tests keep the default lease. A short one would save some waiting, but on a
// busy machine it lets a live run interrupt itself.
package interruption

import (
	"os"
	"testing"

	"github.com/provideriac/provider-iac/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
