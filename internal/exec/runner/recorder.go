package runner

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/provideriac/provider-iac/internal/exec/runlog"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/journal"
)

// The least and the most time between two reports during an apply.
const (
	minReportPause = 250 * time.Millisecond
	maxReportPause = 10 * time.Second
)

// A recorder reports an apply's journal, state and progress to the observer while the apply runs.
type recorder struct {
	observer   run.Observer
	log        *runlog.Log
	steps      *liveJournal
	writeAhead *journal.Writer

	// changedState returns the state if it has changed and is due to be committed, or else nil.
	changedState func() *run.State

	// started means that the first entries have been committed.
	started bool
}

// record runs an apply, and interrupts it if the observer refuses a checkpoint. It returns only
// when the apply has.
func (r *recorder) record(ctx context.Context, apply func(context.Context) error) error {
	if !r.writeAhead.SeesAllCalls() {
		if err := r.catchPanic(func() error { return r.commit(nil) }); err != nil {
			return err
		}
	}
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	// A commit lasts as long as an outage of the API server, and the engine has to stop sooner.
	context.AfterFunc(ctx, r.writeAhead.Interrupt)
	applied := make(chan error, 1)
	go func() { applied <- r.catchPanic(func() error { return apply(ctx) }) }()

	nextReport := time.NewTimer(minReportPause)
	defer nextReport.Stop()
	for {
		var err error
		select {
		case err := <-applied:
			return err
		case <-r.writeAhead.Due():
			err = r.catchPanic(func() error { return r.commit(nil) })
		case <-nextReport.C:
			start := time.Now()
			err = r.catchPanic(r.report)
			// Pausing for as long as the report took stops a large state from keeping the API server busy.
			nextReport.Reset(min(max(minReportPause, time.Since(start)), maxReportPause))
		}
		if err != nil {
			interrupt()
			<-applied
			return err
		}
	}
}

// addStep takes a step that the engine has printed.
func (r *recorder) addStep(step engine.Step) {
	r.steps.add(step)
	id := step.ID
	if step.IDKey != "id" {
		id = ""
	}
	r.writeAhead.Step(step.Address, step.Action, step.Stage, id)
}

// catchPanic turns a panic into an error, so that the run still records what the apply did.
func (r *recorder) catchPanic(do func() error) (err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			r.log.Add(fmt.Sprintf("%s%v\n%s", engine.ErrorPrefix, panicked, debug.Stack()))
			cause, _, _ := strings.Cut(fmt.Sprint(panicked), "\n")
			err = run.Failedf(reason.InternalError, "The provider failed during the apply, which is a bug: %s", cause)
		}
	}()
	return do()
}

// report commits the journal and the state if they have changed. It always reports progress,
// because that is how the provider knows that a Job is alive.
func (r *recorder) report() error {
	// Until the engine starts on a change, there is only the journal's header, which can wait.
	if state := r.changedState(); state != nil || r.steps.hasBegun() {
		if err := r.commit(state); err != nil {
			return err
		}
	}
	r.observer.Progress(r.steps.progress(), r.log.Unsent())
	return nil
}

// commit commits the new entries of the write-ahead journal, with a state if that is not nil.
func (r *recorder) commit(state *run.State) error {
	return r.writeAhead.Commit(func(entries *run.JournalAppend) (err error) {
		checkpoint := run.Checkpoint{State: state, Entries: entries}
		if !r.started {
			// This is what counts if the entries are damaged, or if an earlier release reads the record.
			if checkpoint.Journal, err = blob.OfJSON(r.steps.assumeMade()); err != nil {
				return err
			}
		}
		if checkpoint != (run.Checkpoint{}) {
			err = r.observer.Checkpoint(checkpoint)
		}
		r.started = r.started || err == nil
		return err
	})
}

// A liveJournal keeps a run.Journal up to date with the steps that the engine reports. While the
// engine runs, its fields and unfinished may not be used.
type liveJournal struct {
	mu        sync.Mutex
	entries   run.Journal
	byAddress map[string][]int

	// halfDone holds the indexes of the replacements whose create or delete has finished.
	halfDone map[int]bool
	done     int

	// begun means that the engine has reported a step.
	begun bool
}

func newLiveJournal(planned run.Journal) *liveJournal {
	j := &liveJournal{entries: planned, byAddress: map[string][]int{}, halfDone: map[int]bool{}}
	for i, entry := range planned {
		j.byAddress[entry.Address] = append(j.byAddress[entry.Address], i)
	}
	return j
}

// add records a step. The engine reports a replacement as two operations.
func (j *liveJournal) add(step engine.Step) {
	j.mu.Lock()
	defer j.mu.Unlock()
	i, ok := j.find(step)
	if !ok {
		return
	}
	entry := &j.entries[i]
	j.begun, entry.Stage = true, step.Stage
	if step.Stage != run.Finished {
		return
	}
	if step.Action == run.Create {
		entry.Created, entry.IDKey, entry.ID = true, step.IDKey, step.ID
	}
	if entry.Action == run.Replace && !j.halfDone[i] {
		j.halfDone[i], entry.Stage = true, run.Planned
		return
	}
	j.done++
}

// find returns the index of the entry that a step belongs to. An address with deposed objects has
// several entries.
func (j *liveJournal) find(step engine.Step) (int, bool) {
	want := run.Started
	if step.Stage == run.Started {
		want = run.Planned
	}
	for _, i := range j.byAddress[step.Address] {
		entry := j.entries[i]
		if entry.Stage == want && (entry.Action == step.Action || entry.Action == run.Replace) {
			return i, true
		}
	}
	return 0, false
}

func (j *liveJournal) hasBegun() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.begun
}

func (j *liveJournal) progress() run.Progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	return run.Progress{Done: j.done, Total: len(j.entries)}
}

func (j *liveJournal) assumeMade() run.Journal {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.entries.AssumeMade()
}

// unfinished reports whether a change has begun, and has neither succeeded nor failed.
func (j *liveJournal) unfinished() bool {
	return slices.ContainsFunc(j.entries, func(e run.JournalEntry) bool { return e.Stage == run.Started })
}
