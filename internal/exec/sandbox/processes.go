package sandbox

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// pluginCookie is a variable that the engines set for each provider that they start.
const pluginCookie = "TF_PLUGIN_MAGIC_COOKIE"

// A role says why a process runs in a sandbox.
type role int

const (
	// A helper is any process that a command started, such as a provisioner or a daemon.
	roleHelper role = iota
	roleLauncher

	// A command is what a launcher was asked to run, or a provider that such a command started.
	roleCommand
)

type process struct {
	pid, parent int
	started     int64
	role        role
}

func (p process) path(name string) string { return "/proc/" + strconv.Itoa(p.pid) + "/" + name }

// getenv returns a variable of the environment that the process was started with.
func (p process) getenv(name string) string {
	env, _ := os.ReadFile(p.path("environ")) // A process that has ended has no variables.
	for entry := range bytes.SplitSeq(env, []byte{0}) {
		if value, ok := bytes.CutPrefix(entry, []byte(name+"=")); ok {
			return string(value)
		}
	}
	return ""
}

// childrenByParent returns the children of every process, oldest first. It returns nothing on a
// system without /proc.
func childrenByParent() map[int][]process {
	entries, _ := os.ReadDir("/proc")
	byParent := map[int][]process{}
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		p := process{pid: pid}
		stat, _ := os.ReadFile(p.path("stat"))
		// The line is "pid (name) state ppid ...", and the name may hold anything.
		const parentField, startField = 1, 19
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) <= startField {
			continue
		}
		p.parent, _ = strconv.Atoi(fields[parentField])
		p.started, _ = strconv.ParseInt(fields[startField], 10, 64)
		byParent[p.parent] = append(byParent[p.parent], p)
	}
	for _, siblings := range byParent {
		slices.SortFunc(siblings, func(a, b process) int { return cmp.Or(cmp.Compare(a.started, b.started), a.pid-b.pid) })
	}
	return byParent
}

// Processes are all that ran at one moment in the sandboxes of one owner. A parent comes before
// its children.
type Processes []process

// Running returns the processes in the sandboxes that this process has started, by their Owner.
// Daemons are included, because a launcher adopts them.
func Running() map[string]Processes {
	children := childrenByParent()
	byOwner := map[string]Processes{}
	for _, launcher := range children[os.Getpid()] {
		owner := launcher.getenv(envOwner)
		if owner == "" {
			continue
		}
		launcher.role = roleLauncher
		tree := Processes{launcher}
		for i := 0; i < len(tree); i++ {
			for age, child := range children[tree[i].pid] {
				// The launcher's oldest child is its command, which is therefore at index 1.
				if i == 0 && age == 0 || i == 1 && tree[1].getenv(pluginCookie) == "" && child.getenv(pluginCookie) != "" {
					child.role = roleCommand
				}
				tree = append(tree, child)
			}
			delete(children, tree[i].pid) // A pid that was reused during the listing must not make a cycle.
		}
		byOwner[owner] = append(byOwner[owner], tree...)
	}
	return byOwner
}

// DeletedFiles returns the files that the processes hold open, and that no folder lists any more.
// A file appears once for each time that it is open.
func (ps Processes) DeletedFiles() []fs.FileInfo {
	var files []fs.FileInfo
	for _, p := range ps {
		descriptors, _ := os.ReadDir(p.path("fd"))
		for _, fd := range descriptors {
			info, err := os.Stat(p.path("fd/" + fd.Name()))
			if err != nil || !info.Mode().IsRegular() {
				continue
			}
			if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink == 0 {
				files = append(files, info)
			}
		}
	}
	return files
}

// Written returns how many bytes the processes, and the children that they have waited for, have
// written to files, pipes and sockets.
func (ps Processes) Written() int64 {
	var total int64
	for _, p := range ps {
		counters, _ := os.ReadFile(p.path("io"))
		_, rest, _ := strings.Cut(string(counters), "wchar: ")
		number, _, _ := strings.Cut(rest, "\n")
		written, _ := strconv.ParseInt(number, 10, 64)
		total += written
	}
	return total
}

// KillHelpers kills provisioners, daemons and the like. It spares the engine and its providers,
// which can then still finish their calls and save the state.
func (ps Processes) KillHelpers() { ps.kill(roleHelper) }

// Kill kills all but the launchers, which then report that their commands were killed.
func (ps Processes) Kill() { ps.kill(roleHelper, roleCommand) }

func (ps Processes) kill(roles ...role) {
	for _, p := range ps {
		if slices.Contains(roles, p.role) {
			_ = syscall.Kill(p.pid, syscall.SIGKILL) // It may have ended by itself.
		}
	}
}
