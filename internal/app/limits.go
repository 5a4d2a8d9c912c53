package app

import (
	"io/fs"
	"math"
	"os"
	"regexp"
	"runtime"
	"strconv"

	"github.com/provideriac/provider-iac/internal/schedule/queue"
)

// limits returns the limits on concurrent runs that the flags ask for.
func (o *Options) limits() queue.Limits {
	limits := queue.Limits{Local: o.MaxConcurrentRuns, Jobs: o.MaxConcurrentJobs, PerTenant: o.MaxRunsPerTenant}
	if limits.Local == 0 {
		limits.Local = 2 * runtime.GOMAXPROCS(0)
		limits.FreeMemory = func() int64 { return freeMemory(os.DirFS("/")) }
	}
	return limits
}

var (
	wholeFile         = regexp.MustCompile(`^(\d+)`)
	availableKiB      = regexp.MustCompile(`(?m)^MemAvailable:\s+(\d+)`)
	inactiveFileBytes = regexp.MustCompile(`(?m)^(?:total_)?inactive_file (\d+)`)
)

// cgroupFiles say where a container finds its memory limit and use, under cgroup v2 and v1.
var cgroupFiles = []struct{ folder, limit, used string }{
	{"sys/fs/cgroup/", "memory.max", "memory.current"},
	{"sys/fs/cgroup/memory/", "memory.limit_in_bytes", "memory.usage_in_bytes"},
}

// freeMemory returns how many more bytes the container's limit and the node both allow. Like the
// kubelet, it counts inactive page cache as free.
func freeMemory(root fs.FS) int64 {
	number := func(file string, pattern *regexp.Regexp) (int64, bool) {
		content, _ := fs.ReadFile(root, file) // A file that is missing sets no limit.
		match := pattern.FindSubmatch(content)
		if match == nil {
			return 0, false
		}
		n, err := strconv.ParseInt(string(match[1]), 10, 64)
		return n, err == nil
	}
	free := int64(math.MaxInt64)
	if kib, ok := number("proc/meminfo", availableKiB); ok {
		free = kib << 10
	}
	for _, files := range cgroupFiles {
		if limit, ok := number(files.folder+files.limit, wholeFile); ok {
			used, _ := number(files.folder+files.used, wholeFile)
			cache, _ := number(files.folder+"memory.stat", inactiveFileBytes)
			free = min(free, limit-max(used-cache, 0))
		}
	}
	return free
}
