package fetch

import "golang.org/x/sys/unix"

// hideMemory stops git, which runs in the same sandbox, from reading the keys of other repositories
// out of this process's memory.
func hideMemory() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
