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

	// Making devices is not allowed, because a command that runs as root could read the disk
	// through a device.
	writeFolder = writeFile | readFolder | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSRefer |
		ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym
)

// enforce confines this process, and every process that it starts, to the rules. It does not
// restrict the network.
//
// The library's best-effort mode is not used, because that mode can silently enforce nothing.
func (r PathRules) enforce() error {
	versions := []landlock.Config{
		landlock.V1, landlock.V2, landlock.V3, landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9,
	}
	known := versions[min(max(ABI(), 1), len(versions))-1]
	config := landlock.Config{HandledAccessFS: known.HandledAccessFS, Scoped: known.Scoped}

	var rules []landlock.Rule
	allow := func(paths []string, file, folder landlock.AccessFSSet) {
		for _, path := range paths {
			info, err := os.Stat(path)
			if err != nil {
				continue
			}
			access := file
			if info.IsDir() {
				access = folder
			}
			rules = append(rules, landlock.PathAccess(access&config.HandledAccessFS, path))
		}
	}
	allow(r.Read, readFile, readFolder)
	allow(r.Write, writeFile, writeFolder)
	allow(r.List, 0, ll.AccessFSReadDir)
	return config.Restrict(rules...)
}
