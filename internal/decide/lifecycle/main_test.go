package lifecycle

import (
	"flag"
	"os"
	"strings"
	"testing"
)

// TestMain makes the property test repeatable. To search further, pass flags
// such as -rapid.seed=0 -rapid.checks=100000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "600", "rapid.nofailfile": "true"} {
		if os.Getenv(strings.ToUpper(strings.ReplaceAll(name, ".", "_"))) != "" {
			continue
		}
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
