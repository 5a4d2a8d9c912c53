// Package queue orders runs, and is the only writer of their results.
package queue

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/metrics"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// Why a run is interrupted.
var (
	errUnwanted  = errors.New("it was no longer wanted")
	errShutdown  = run.HandoverCause("the provider was shutting down")
	errLeaseLost = run.HandoverCause("its lease could not be renewed")
	errTimeout   = errors.New("it reached its timeout")
)

// An ID names a Workspace.
type ID = types.NamespacedName

// A Task is a step that waits for its turn.
type Task struct {
	Seat

	ID   ID
	Step lifecycle.Step

	// Confirm decides afresh when the turn has come. It returns nil if there is
	// no longer anything to do.
	Confirm func(ctx context.Context) (*lifecycle.Order, error)
}

// Options configure a Queue.
type Options struct {
	Store    *store.Store
	Executor run.Executor
	Reporter Reporter
	Transfer Transfer
	Metrics  *metrics.Metrics
	Log      logr.Logger

	// Slots is how many runs there may be at once in this pod, JobSlots how many as
	// Jobs, and TenantSlots, unless it is 0, how many of either for one tenant.
	Slots, JobSlots, TenantSlots int

	Jobs  Jobs
	Shard string

	// Host names this pod, and Lease is how long a silent run counts as alive.
	Host  string
	Lease time.Duration
}

// A Queue has at most one task and one run for each Workspace. It starts runs
// only between Open and Close, which is while this process leads.
type Queue struct {
	opts Options

	mu      sync.Mutex
	wake    func(ID)
	entries map[ID]*entry
	waiting map[ID]*entry
	active  load
	runs    sync.WaitGroup

	// previews wait in order, and previewing are under way.
	previews    []*preview
	previewing  map[ID]*preview
	previewLoad load

	// drained is final: nothing opens the queue again.
	drained bool

	// turns holds each tenant's last, counted by clock.
	turns map[string]uint64
	clock uint64
}

// An entry is what the queue knows of a Workspace.
type entry struct {
	task   *Task
	queued time.Time

	activity  lifecycle.Activity
	interrupt context.CancelCauseFunc
	forgotten bool

	// key is that of the record that the run works on, and inJob means that it has a pod of its own.
	key   record.Key
	inJob bool

	// lease is another process's, as it has been since seen.
	lease record.Lease
	seen  time.Time
}

// New returns a closed queue.
func New(o Options) *Queue {
	return &Queue{opts: o, entries: map[ID]*entry{}, waiting: map[ID]*entry{}, turns: map[string]uint64{}, previewing: map[ID]*preview{}}
}

func (q *Queue) entry(id ID) *entry {
	e := q.entries[id]
	if e == nil {
		e = &entry{activity: lifecycle.Activity{LastCheck: time.Now(), Jitter: -rand.Float64()}} //nolint:gosec // Only jitter.
		q.entries[id] = e
	}
	e.forgotten = false
	return e
}

// Activity returns what the queue is doing for a Workspace. Read it before the
// record: a run that ends in between then wakes the Workspace again.
func (q *Queue) Activity(id ID) lifecycle.Activity {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.entry(id)
	a := e.activity
	if e.task != nil {
		a.Queued = &e.task.Step
	}
	return a
}

// Submit queues a task, in the place of any that the Workspace has waiting.
func (q *Queue) Submit(t Task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.entry(t.ID)
	if e.activity.Running != nil {
		return
	}
	if e.task == nil || priority(e.task) != priority(&t) {
		e.queued = time.Now()
	}
	e.task, q.waiting[t.ID] = &t, e
	q.dispatch()
}

// Withdraw drops a Workspace's waiting task.
func (q *Queue) Withdraw(id ID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.withdraw(id)
}

func (q *Queue) withdraw(id ID) {
	if e := q.waiting[id]; e != nil {
		e.task = nil
		delete(q.waiting, id)
		q.measure()
	}
}

// CancelPlan interrupts a Workspace's run if it is a plan.
func (q *Queue) CancelPlan(id ID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if e := q.entries[id]; e != nil {
		e.cancelPlan(errUnwanted)
	}
}

func (e *entry) cancelPlan(cause error) {
	if s := e.activity.Running; s != nil && s.Verb == lifecycle.Plan {
		e.interrupt(cause)
	}
}

// Forget drops what is known of a Workspace that is gone. An apply goes on.
func (q *Queue) Forget(id ID) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.withdraw(id)
	if e := q.entries[id]; e != nil && e.activity.Running != nil {
		e.forgotten = true
		e.cancelPlan(errUnwanted)
		return
	}
	delete(q.entries, id)
}

// Open lets runs start. Wake is called whenever one has news.
func (q *Queue) Open(wake func(ID)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.drained {
		q.wake = wake
		q.dispatch()
	}
}

// Close drops the waiting tasks and cancels plans. Applies go on for as long as
// they can renew their leases; those in Jobs are left for the next leader.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wake = nil
	for id, e := range q.entries {
		q.withdraw(id)
		if e.cancelPlan(errShutdown); e.inJob && e.activity.Running != nil && e.activity.Running.Verb == lifecycle.Apply {
			e.interrupt(errShutdown)
		}
	}
	for _, p := range q.previewing {
		p.interrupt(errShutdown)
	}
}

// Drain closes the queue for good, interrupts what is still running after the
// grace, and returns when every result is committed.
func (q *Queue) Drain(grace time.Duration) {
	q.mu.Lock()
	q.drained = true
	q.mu.Unlock()
	q.Close()
	timer := time.AfterFunc(grace, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		for _, e := range q.entries {
			if e.activity.Running != nil {
				e.interrupt(errShutdown)
			}
		}
	})
	defer timer.Stop()
	q.runs.Wait()
}

func (q *Queue) start(e *entry) {
	task := e.task
	delete(q.waiting, task.ID)
	if p := q.previewing[task.ID]; p != nil {
		p.interrupt(errPreempted)
	}
	q.takeTurn(task.Tenant)
	q.active.add(task.Seat, 1)
	q.opts.Metrics.QueueWait.WithLabelValues(priority(task)).Observe(time.Since(e.queued).Seconds())

	// A run outlives the reconcile that asked for it, and the manager too.
	ctx, interrupt := context.WithCancelCause(context.Background())
	e.task, e.interrupt, e.activity.Running, e.inJob = nil, interrupt, &task.Step, task.Job
	q.runs.Go(func() {
		defer interrupt(nil)
		q.carryOut(ctx, task, interrupt)

		q.mu.Lock()
		defer q.mu.Unlock()
		a := &e.activity
		a.Running, a.Access, a.Progress, a.Trouble, a.Held = nil, "", run.Progress{}, "", ""
		if q.active.add(task.Seat, -1); e.forgotten {
			delete(q.entries, task.ID)
		}
		if q.wake != nil {
			q.wake(task.ID)
		}
		q.dispatch()
	})
}

// note changes a running Workspace's activity, and wakes it if change says so.
func (q *Queue) note(id ID, change func(*lifecycle.Activity) (wake bool)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if change(&q.entries[id].activity) && q.wake != nil {
		q.wake(id)
	}
}

// Troubled shows on a run's Workspace why a commit to its record fails.
func (q *Queue) Troubled(key record.Key, err error) {
	trouble := run.Truncate(err.Error(), 1<<10)
	q.mu.Lock()
	defer q.mu.Unlock()
	for id, e := range q.entries {
		if e.key == key && e.activity.Running != nil && e.activity.Trouble != trouble {
			if e.activity.Trouble = trouble; q.wake != nil {
				q.wake(id)
			}
		}
	}
}

func (q *Queue) measure() {
	depth := map[string]float64{priorityEdit: 0, priorityFollow: 0, priorityRoutine: 0}
	for _, e := range q.waiting {
		depth[priority(e.task)]++
	}
	for name, n := range depth {
		q.opts.Metrics.QueueDepth.WithLabelValues(name).Set(n)
	}
	q.opts.Metrics.ActiveRuns.Set(float64(q.active.local + q.active.jobs))
}
