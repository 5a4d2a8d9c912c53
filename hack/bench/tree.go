package main

import (
	"github.com/prometheus/procfs"
)

const (
	// tick is the unit of CPU time in /proc, in seconds.
	tick = 0.01
	mib  = 1 << 20

	// forkNoExec is the kernel's flag for a process that has forked but not yet called exec, and so still shows its parent's memory.
	forkNoExec = 0x40
)

// A tree reads a process and its descendants from /proc.
type tree struct {
	mount string
	root  int

	// older holds the processes that started before the root. They cannot be its descendants, so they are not read again.
	older map[int]bool
}

func newTree(root int) *tree { return &tree{mount: procfs.DefaultMountPoint, root: root} }

// A process is one member of a tree.
type process struct {
	procfs.ProcStat

	commandLine func() ([]string, error)
}

// read returns the root and then its descendants. It leaves out a process that ends during the read.
func (t *tree) read() []process {
	fs, err := procfs.NewFS(t.mount)
	if err != nil {
		return nil
	}
	all, _ := fs.AllProcs()
	var members, others []process
	older := map[int]bool{}
	for _, p := range all {
		if t.older[p.PID] {
			older[p.PID] = true
			continue
		}
		stat, err := p.Stat()
		switch {
		case err != nil:
		case p.PID == t.root:
			members = append(members, process{stat, p.CmdLine})
		default:
			others = append(others, process{stat, p.CmdLine})
		}
	}
	for i := 0; i < len(members); i++ { // The loop appends to members.
		for _, p := range others {
			if p.PPID == members[i].PID {
				members = append(members, p)
			} else if p.Starttime < members[0].Starttime {
				older[p.PID] = true
			}
		}
	}
	t.older = older
	return members
}

// A usage is a tree's CPU in seconds and resident memory in MiB. The "own" fields count only the root process.
type usage struct {
	cpu, ownCPU       float64
	memory, ownMemory float64
}

// total adds up a tree's usage. That includes the CPU of ended processes, which the kernel credits to the parent
// that waited for them.
func total(members []process) usage {
	var u usage
	for i, p := range members {
		u.cpu += p.CPUTime() + float64(p.CUTime+p.CSTime)*tick
		memory := float64(p.ResidentMemory()) / mib
		if i == 0 {
			u.ownCPU, u.ownMemory = p.CPUTime(), memory
		}
		if i == 0 || p.Flags&forkNoExec == 0 {
			u.memory += memory
		}
	}
	return u
}

// peakResident returns the most that a process has ever had resident, in MiB.
func peakResident(pid int) (float64, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	status, err := p.NewStatus()
	return float64(status.VmHWM) / mib, err
}
