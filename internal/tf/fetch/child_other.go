//go:build !linux

package fetch

// hideMemory has nothing to add where there are no walls.
func hideMemory() error { return nil }
