package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A processCost is how many processes of one kind ran, and the CPU that they used.
type processCost struct {
	processes, cpu float64
}

// A processTracker remembers the kind and the latest CPU time of each process in a tree, even after the process ends.
type processTracker struct {
	before map[int]float64
	cpu    map[int]float64
	kinds  map[int]string
}

func newProcessTracker(members []process) *processTracker {
	c := &processTracker{before: map[int]float64{}, cpu: map[int]float64{}, kinds: map[int]string{}}
	for _, p := range members {
		c.before[p.PID] = p.CPUTime()
	}
	return c
}

func (c *processTracker) record(members []process) {
	var root []string
	for i, p := range members {
		c.cpu[p.PID] = p.CPUTime() - c.before[p.PID]
		// A process that is ending has no command line, and a process that is starting still shows its parent's command line.
		args, _ := p.commandLine()
		switch {
		case len(args) == 0 || i > 0 && p.Flags&forkNoExec != 0:
		case i == 0 && args[0] != "sh":
			root, c.kinds[p.PID] = args, "controller"
		case root != nil && args[0] == root[0]:
			c.kinds[p.PID] = "launcher"
		default:
			c.kinds[p.PID] = processKind(args)
		}
	}
}

// processKind names a command after its program. For an engine it adds the subcommand, as in "tofu plan".
func processKind(args []string) string {
	program := filepath.Base(args[0])
	if strings.HasPrefix(program, "terraform-provider-") {
		program, _, _ = strings.Cut(program, "_")
	}
	verb := slices.IndexFunc(args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if verb >= 0 && slices.Contains(slices.Collect(maps.Values(programs)), program) {
		return program + " " + args[1+verb]
	}
	return program
}

func (c *processTracker) parts() map[string]processCost {
	parts := map[string]processCost{}
	for pid, name := range c.kinds {
		parts[name] = processCost{processes: parts[name].processes + 1, cpu: parts[name].cpu + c.cpu[pid]}
	}
	return parts
}

func (r *results) writeProfiles(dir string) error {
	if len(r.profiles) == 0 {
		return nil
	}
	var page bytes.Buffer
	fmt.Fprintf(&page, "# CPU by process\n\nOne round each, sampled every %s. A launcher that becomes its command counts as that command.\n", profileEvery)
	fmt.Fprintln(&page, "`not seen` is what processes spent after their last sample, or below the 10 ms that /proc counts in.")
	for _, w := range workloads() {
		s, ok := r.profiles[w]
		if !ok {
			continue
		}
		fmt.Fprintf(&page, "\n## %s %s, %s: %s\n\n", w.module, w.verb, w.contender, seconds(s.cpu))
		header(&page, "Process", "Count", "CPU", "Share")
		rest := s.cpu
		for _, name := range slices.SortedFunc(maps.Keys(s.parts), func(a, b string) int {
			return cmp.Or(cmp.Compare(s.parts[b].cpu, s.parts[a].cpu), cmp.Compare(a, b))
		}) {
			p := s.parts[name]
			row(&page, name, fmt.Sprintf("%.3g", p.processes), seconds(p.cpu), percent(p.cpu/s.cpu))
			rest -= p.cpu
		}
		row(&page, "not seen", "", seconds(max(rest, 0)), percent(max(rest, 0)/s.cpu))
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "profile.md"), page.Bytes(), 0o644)
}
