package main

import "time"

const (
	sampleEvery  = 50 * time.Millisecond
	profileEvery = 5 * time.Millisecond
)

// A sample is the cost of some work: the time that it took in seconds, the CPU spent, and the peak memory.
type sample struct {
	usage

	wall float64

	// parts is the CPU by kind of process. Only a profile has it.
	parts map[string]part
}

// each divides a sample among n checks.
func (s sample) each(n float64) sample {
	s.wall, s.cpu, s.ownCPU = s.wall/n, s.cpu/n, s.ownCPU/n
	for name, p := range s.parts {
		s.parts[name] = part{processes: p.processes / n, cpu: p.cpu / n}
	}
	return s
}

// A meter samples a process tree until it is stopped.
type meter struct {
	end    chan struct{}
	result chan sample
}

func startMeter(root int, profile bool) meter {
	m := meter{end: make(chan struct{}), result: make(chan sample)}
	t := newTree(root)
	members := t.read()
	first := total(members)
	every, seen := sampleEvery, (*census)(nil)
	if profile {
		every, seen = profileEvery, newCensus(members)
	}
	go func() {
		s := sample{usage: first}
		for last := false; !last; {
			select {
			case <-m.end:
				last = true
			case <-time.After(every):
			}
			members := t.read()
			now := total(members)
			s.cpu, s.ownCPU = now.cpu-first.cpu, now.ownCPU-first.ownCPU
			s.memory, s.ownMemory = max(s.memory, now.memory), max(s.ownMemory, now.ownMemory)
			if profile {
				seen.note(members)
			}
		}
		if profile {
			s.parts = seen.parts()
		}
		m.result <- s
	}()
	return m
}

// stop returns all but the wall time.
func (m meter) stop() sample {
	close(m.end)
	return <-m.result
}
