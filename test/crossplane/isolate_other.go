//go:build !linux

package crossplane

import (
	"fmt"
	"os"
)

// Isolate needs Linux.
func Isolate(func() int, ...string) int {
	fmt.Fprintln(os.Stderr, "these tests run Crossplane in a network namespace, which needs Linux")
	return 1
}
