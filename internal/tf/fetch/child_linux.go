package fetch

import "golang.org/x/sys/unix"

// hideMemory keeps git, which is within the same walls, from reading the keys
// that are not its own out of this process.
func hideMemory() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
