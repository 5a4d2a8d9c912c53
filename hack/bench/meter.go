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

	// parts breaks the CPU down by kind of process. It is set only when profiling.
	parts map[string]processCost
}

// dividedBy divides a sample among n checks.
func (s sample) dividedBy(n float64) sample {
	s.wall, s.cpu, s.ownCPU = s.wall/n, s.cpu/n, s.ownCPU/n
	for name, p := range s.parts {
		s.parts[name] = processCost{processes: p.processes / n, cpu: p.cpu / n}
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
	every, seen := sampleEvery, (*processTracker)(nil)
	if profile {
		every, seen = profileEvery, newProcessTracker(members)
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
				seen.record(members)
			}
		}
		if profile {
			s.parts = seen.parts()
		}
		m.result <- s
	}()
	return m
}

// stop ends the sampling. The caller has to fill in the sample's wall time.
func (m meter) stop() sample {
	close(m.end)
	return <-m.result
}
