package runner

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

// mirrorPause is the least time between two commits during an apply.
const mirrorPause = 250 * time.Millisecond

// A recorder commits an apply's journal and state while it runs.
type recorder struct {
	run *execution

	// stored summarises the last state committed, and file is how it looked on disk.
	stored run.StateSummary
	file   os.FileInfo

	mu      sync.Mutex
	journal run.Journal
	index   map[string][]int
	halves  map[int]bool
	done    int
	dirty   bool
	steps   int
}

func (e *execution) newRecorder(journal run.Journal, before run.StateSummary) *recorder {
	r := &recorder{run: e, stored: before, journal: journal, index: map[string][]int{}, halves: map[int]bool{}}
	for i, entry := range journal {
		r.index[entry.Address] = append(r.index[entry.Address], i)
	}
	if e.builtIn() {
		r.file, _ = os.Stat(e.statePath())
	}
	return r
}

// during runs an apply, and interrupts it if a commit is refused.
func (r *recorder) during(ctx context.Context, apply func(context.Context) error) error {
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	applied := make(chan error, 1)
	go func() { applied <- apply(ctx) }()

	for pause := mirrorPause; ; {
		select {
		case err := <-applied:
			return err
		case <-time.After(pause):
		}
		start := time.Now()
		if err := r.flush(); err != nil {
			interrupt()
			<-applied
			return err
		}
		// A large state must not keep the API server busy, nor an outage stop the mirror.
		pause = min(max(mirrorPause, time.Since(start)), 10*time.Second)
	}
}

func (r *recorder) flush() error {
	event := run.Event{Log: r.run.log.news()}
	r.mu.Lock()
	journal, dirty := slices.Clone(r.journal), r.dirty
	event.Progress, r.dirty = &run.Progress{Done: r.done, Total: len(r.journal)}, false
	r.mu.Unlock()
	if dirty {
		var err error
		if event.Journal, err = blob.OfJSON(journal); err != nil {
			return err
		}
	}
	event.State = r.changedState()
	return r.run.emit(event)
}

func (r *recorder) changedState() *run.State {
	if !r.run.builtIn() {
		return nil
	}
	file, err := os.Stat(r.run.statePath())
	if err != nil || r.file != nil && file.Size() == r.file.Size() && file.ModTime().Equal(r.file.ModTime()) {
		return nil
	}
	s := r.run.dir.readLater(r.run.statePath(), r.stored)
	if s == nil {
		return nil
	}
	r.file, r.stored = file, s.Summary
	return s.forStore()
}

// step journals what the engine reports. A replacement is two operations.
func (r *recorder) step(s engine.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, ok := r.entry(s)
	if !ok {
		return
	}
	entry := &r.journal[i]
	r.dirty, entry.Stage = true, s.Stage
	r.steps++
	if s.Stage != run.Finished {
		return
	}
	if s.Action == run.Create {
		entry.Created, entry.IDKey, entry.ID = true, s.IDKey, s.ID
	}
	if entry.Action == run.Replace && !r.halves[i] {
		r.halves[i], entry.Stage = true, run.Planned
		return
	}
	r.done++
}

// entry finds the change that a step belongs to. An address has several when it
// has deposed objects.
func (r *recorder) entry(s engine.Step) (int, bool) {
	want := run.Started
	if s.Stage == run.Started {
		want = run.Planned
	}
	for _, i := range r.index[s.Address] {
		entry := r.journal[i]
		if entry.Stage == want && (entry.Action == s.Action || entry.Action == run.Replace) {
			return i, true
		}
	}
	return 0, false
}

// untouched reports whether no change was begun. Like ended, it is for when the
// engine has exited.
func (r *recorder) untouched() bool { return r.steps == 0 }

// ended reports whether every change that was begun has ended, well or not.
func (r *recorder) ended() bool {
	return !slices.ContainsFunc(r.journal, func(e run.JournalEntry) bool { return e.Stage == run.Started })
}
