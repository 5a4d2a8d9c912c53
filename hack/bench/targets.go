package main

import (
	"fmt"
	"slices"
)

const (
	memoryLimit = 300 // MiB

	met         = "met"
	notMeasured = "not measured"
)

// A target is a performance goal, with the measured value and whether the goal was met.
type target struct {
	name, measured, verdict string
}

// atMost returns the verdict for a cost with an upper limit: met, or by how much it was missed.
func atMost(cost, allowed float64) string {
	if cost <= allowed {
		return met
	}
	return "missed by " + percent(cost/allowed-1)
}

func none(n int) string {
	if n == 0 {
		return met
	}
	return fmt.Sprintf("missed by %d", n)
}

func (r *results) targets() []target {
	var all []target
	for _, goal := range []struct {
		against workload
		figure  figure
		factor  float64
	}{
		{workload{caseAWS, verbCheck, namePeer}, cpuTime, 15},
		{workload{caseAWS, verbCheck, nameCLI}, cpuTime, 12},
		{workload{caseAWS, verbCreate, namePeer}, cpuTime, 10},
		{workload{caseAWS, verbCreate, namePeer}, wallTime, 10},
		{workload{caseSmall, verbCheck, namePeer}, cpuTime, 2},
		{workload{caseSmall, verbCreate, namePeer}, cpuTime, 2},
	} {
		w := goal.against
		t := target{name: fmt.Sprintf("%s %s: %gx less %s than %s", w.module, w.verb, goal.factor, goal.figure.name, w.contender), verdict: notMeasured}
		if ratio, ok := r.ratio(w, goal.figure); ok {
			t.measured, t.verdict = times(ratio), atMost(goal.factor, ratio)
		}
		all = append(all, t)
	}
	return slices.Concat(all, r.storageTargets(), r.scaleTargets())
}

func (r *results) scaleTargets() []target {
	if len(r.scaleResults) == 0 {
		return []target{{name: "scale", verdict: notMeasured}}
	}
	small, large := r.scaleResults[0], r.scaleResults[len(r.scaleResults)-1]
	prefix := fmt.Sprintf("%d Workspaces: ", large.size)
	written := 0
	for _, n := range large.writes {
		written += n
	}
	all := []target{
		{prefix + "the provider's own memory under " + mebibytes(memoryLimit), mebibytes(large.check.ownMemory), atMost(large.check.ownMemory, memoryLimit)},
		{prefix + "no API writes but leader election", listWrites(large.writes), none(written)},
	}
	if small.size < large.size {
		all = append(all, target{
			fmt.Sprintf("%sCPU for each check no higher than at %d", prefix, small.size),
			milliseconds(large.check.cpu) + " against " + milliseconds(small.check.cpu), atMost(large.check.cpu, small.check.cpu),
		})
	}
	t := target{name: prefix + "an edit's plan takes the next free slot", verdict: notMeasured}
	if e := r.edit; e != nil && e.waiting > 0 {
		t.measured, t.verdict = fmt.Sprintf("%.0f checks seen to go first, %s", e.ahead, seconds(e.delay)), none(int(e.ahead))
	}
	return append(all, t)
}
