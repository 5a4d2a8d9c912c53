package harness

import (
	"flag"
	"fmt"
	"strings"
)

var raceProvider = flag.Bool("race-provider", false, "build the provider with the race detector; needs a C compiler")

// raceIn returns an error if a provider's output has a report of the race detector. The exit code
// would not do, since most providers of the tests are killed.
//
// The provider also runs itself as the launcher and as the process that fetches. A race there makes
// that process exit with code 66, which fails the run.
func raceIn(output string) error {
	const start, end = "WARNING: DATA RACE", "=================="
	_, rest, found := strings.Cut(output, start)
	if !found {
		return nil
	}
	report, _, _ := strings.Cut(rest, end)
	return fmt.Errorf("the provider reported data races, %d in all. The first:%s", strings.Count(output, start), report)
}
