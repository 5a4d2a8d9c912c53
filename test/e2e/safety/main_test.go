// Package safety tests, end to end, that nothing is lost and that nothing runs
// unreviewed: the gate, Runs, other backends, deletion, ordering and actions.
package safety

import (
	"os"
	"testing"

	"github.com/provideriac/provider-iac/test/harness"
)

func TestMain(m *testing.M) {
	code := harness.Main(m)
	stopMoto()
	os.Exit(code)
}
