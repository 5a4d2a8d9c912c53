package job

import (
	"os"
	"regexp"
)

const outOfMemory = "The run's pod ran out of memory (OOMKilled). Raise runner.podTemplate.resources.limits.memory in the config."

var oomKills = regexp.MustCompile(`(?m)^oom_kill [1-9]`)

// killedForMemory reports whether the kernel has killed a process of this container for lack of
// memory. Under cgroups v1, or with the kubelet's singleProcessOOMKill, the kernel kills only the
// largest process, so the pod lives on to report.
func killedForMemory() bool {
	for _, file := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		if counters, err := os.ReadFile(file); err == nil {
			return oomKills.Match(counters)
		}
	}
	return false
}
