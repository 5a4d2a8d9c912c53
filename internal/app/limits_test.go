package app

import (
	"testing"
	"testing/fstest"
)

func TestFreeMemoryIsTheLeastThatTheContainerAndTheNodeAllow(t *testing.T) {
	for name, tc := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no cgroup": {nil, 4096},
		"no limit":  {map[string]string{"memory.max": "max\n", "memory.current": "900\n"}, 4096},
		"cgroup v2": {map[string]string{"memory.max": "1000\n", "memory.current": "900\n", "memory.stat": "active_file 7\ninactive_file 200\n"}, 300},
		"cgroup v1": {map[string]string{"memory/memory.limit_in_bytes": "1000\n", "memory/memory.usage_in_bytes": "900\n"}, 100},
		"cgroup v1 with no limit": {map[string]string{
			"memory/memory.limit_in_bytes": "9223372036854771712\n", "memory/memory.usage_in_bytes": "1\n", "memory/memory.stat": "inactive_file 99999\n",
		}, 4096},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal:  8 kB\nMemAvailable:   4 kB\n")}}
		for file, content := range tc.files {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(content)}
		}
		if got := freeMemory(root); got != tc.want {
			t.Errorf("%s: %d bytes are free, want %d", name, got, tc.want)
		}
	}
}
