package queue

import (
	"cmp"
	"context"
	"flag"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"pgregory.net/rapid"

	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/metrics"
)

// TestMain makes the property tests repeatable.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func TestLocalRunsAndJobsHaveLimitsOfTheirOwn(t *testing.T) {
	onBench(t, 1, func(_ *testing.T, b *bench) {
		b.opts.JobSlots = 2
		b.submit(edit, "a/local-1", "a/local-2")
		b.submitJobs(edit, "a/job-1", "a/job-2", "a/job-3")
		b.wantRunning("a/local-1", "a/job-1", "a/job-2")[1].end(nothingToDo, nil)
		b.wantRunning("a/local-1", "a/job-2", "a/job-3")[1].end(nothingToDo, nil)
		b.wantRunning("a/local-1", "a/job-3")[0].end(nothingToDo, nil)
		b.wantRunning("a/job-3", "a/local-2")
	})
}

func TestATenantsLimitCountsBothKindsAndHoldsUpNobodyElse(t *testing.T) {
	onBench(t, 4, func(_ *testing.T, b *bench) {
		b.opts.JobSlots, b.opts.TenantSlots = 4, 2
		b.submit(edit, "a/1")
		b.submitJobs(edit, "a/2", "a/3")
		b.submit(edit, "a/4")
		b.submit(check, "b/1")
		b.wantRunning("a/1", "a/2", "b/1")[0].end(nothingToDo, nil)
		b.wantRunning("a/2", "b/1", "a/3")
	})
}

func TestARunWhoseModeHasChangedGivesUpItsSlot(t *testing.T) {
	onBench(t, 1, func(t *testing.T, b *bench) {
		task := b.jobTask("a/db", edit)
		task.Job = false
		b.Submit(task)
		pass(time.Millisecond)
		b.wantRunning()
		if b.woken["a/db"] == 0 || b.record("a/db").Lease != nil {
			t.Error("the Workspace was not left to be queued again")
		}
	})
}

// A model keeps its own books on a queue whose tasks hold their slots until told.
type model struct {
	*Queue

	t       *rapid.T
	waiting map[ID]Task
	running map[ID]Task
	end     map[ID]chan struct{}

	// turns lists the tenants, in the order of the runs that have started.
	turns []string
}

func (m *model) fits(s Seat) bool {
	var kind, tenant int
	for _, task := range m.running {
		if task.Job == s.Job {
			kind++
		}
		if task.Tenant == s.Tenant {
			tenant++
		}
	}
	return kind < map[bool]int{false: m.opts.Slots, true: m.opts.JobSlots}[s.Job] && (m.opts.TenantSlots == 0 || tenant < m.opts.TenantSlots)
}

func (m *model) lastTurn(tenant string) int {
	for i, name := range slices.Backward(m.turns) {
		if name == tenant {
			return i
		}
	}
	return -1
}

func (m *model) submit(t *rapid.T) {
	id := ID{Namespace: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "tenant"), Name: strconv.Itoa(len(m.end))}
	end := make(chan struct{})
	m.end[id], m.waiting[id] = end, Task{
		ID: id, Seat: Seat{Tenant: id.Namespace, Job: rapid.Bool().Draw(t, "job")}, Step: rapid.SampledFrom([]lifecycle.Step{edit, check}).Draw(t, "step"),
		Confirm: func(context.Context) (*lifecycle.Order, error) {
			<-end
			return nil, nil //nolint:nilnil // There is nothing to do.
		},
	}
	m.Submit(m.waiting[id])
}

func (m *model) finish(t *rapid.T) {
	id := rapid.SampledFrom(slices.SortedFunc(maps.Keys(m.running), func(a, b ID) int { return strings.Compare(a.Name, b.Name) })).Draw(t, "run")
	delete(m.running, id)
	close(m.end[id])
}

// judge holds what has started against the promises, in the order in which it did.
func (m *model) judge() {
	synctest.Wait()
	var started []Task
	for id, task := range m.waiting {
		if m.Activity(id).Running != nil {
			started = append(started, task)
		}
	}
	slices.SortFunc(started, func(a, b Task) int { return cmp.Compare(m.Queue.turns[a.Tenant], m.Queue.turns[b.Tenant]) })
	for _, task := range started {
		if !m.fits(task.Seat) {
			m.t.Fatalf("%s passed a limit", task.ID)
		}
		for _, other := range m.waiting {
			sooner := task.Step.Routine() && !other.Step.Routine() ||
				task.Step.Routine() == other.Step.Routine() && m.lastTurn(other.Tenant) < m.lastTurn(task.Tenant)
			if sooner && m.fits(other.Seat) {
				m.t.Fatalf("%s took the turn of %s", task.ID, other.ID)
			}
		}
		delete(m.waiting, task.ID)
		m.running[task.ID], m.turns = task, append(m.turns, task.Tenant)
	}
	for id, task := range m.waiting {
		if m.fits(task.Seat) {
			m.t.Fatalf("%s waits beside a free slot", id)
		}
	}
}

func TestNoLimitIsPassedNoSlotIdlesAndTenantsTakeTurns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			m := &model{t: t, waiting: map[ID]Task{}, running: map[ID]Task{}, end: map[ID]chan struct{}{}, Queue: New(Options{
				Slots: rapid.IntRange(1, 3).Draw(t, "slots"), JobSlots: rapid.IntRange(1, 3).Draw(t, "jobs"), TenantSlots: rapid.IntRange(0, 2).Draw(t, "each"),
				Metrics: metrics.New(prometheus.NewRegistry()),
			})}
			m.Open(func(ID) {})
			defer func() {
				m.Close()
				for id, end := range m.end {
					if m.Activity(id).Running != nil {
						close(end)
					}
				}
				m.Drain(0)
			}()
			for range 60 {
				if len(m.running) > 0 && rapid.IntRange(0, 4).Draw(t, "event") < 2 {
					m.finish(t)
				} else {
					m.submit(t)
				}
				m.judge()
			}
		})
	})
}
