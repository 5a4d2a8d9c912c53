package sandbox

import (
	"os"
	"sync"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// ABI returns the kernel's version of Landlock, or 0 if it has none.
var ABI = sync.OnceValue(func() int {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return version
})

const (
	readFile   = ll.AccessFSReadFile | ll.AccessFSExecute
	writeFile  = readFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev | ll.AccessFSResolveUnix
	readFolder = readFile | ll.AccessFSReadDir

	// No device can be made: through one, a command that runs as root could read the disk.
	writeFolder = writeFile | readFolder | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSRefer |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
)

// raise confines this process and all that it starts. It leaves the network open.
//
// The library's best-effort mode is not used, since it can fall back to nothing.
func (w PathRules) raise() error {
	versions := []landlock.Config{
		landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9,
	}
	known := versions[min(max(ABI(), 1), len(versions))-1]
	config := landlock.Config{HandledAccessFS: known.HandledAccessFS, Scoped: known.Scoped}

	var rules []landlock.Rule
	allow := func(paths []string, file, folder landlock.AccessFSSet) {
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				rules = append(rules, landlock.PathAccess(folder&config.HandledAccessFS, path))
			} else if err == nil {
				rules = append(rules, landlock.PathAccess(file&config.HandledAccessFS, path))
			}
		}
	}
	allow(w.Read, readFile, readFolder)
	allow(w.Write, writeFile, writeFolder)
	allow(w.List, 0, ll.AccessFSReadDir)
	return config.Restrict(rules...)
}
