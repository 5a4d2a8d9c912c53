//go:build !linux

package fetch

// hideMemory does nothing, because only Linux has the sandbox that it strengthens.
func hideMemory() error { return nil }
