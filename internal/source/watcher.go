package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxConcurrentProbes = 8
	probeTimeout        = time.Minute
)

// A Watcher polls moving sources: each once, however many subscribe to it.
type Watcher struct {
	interval time.Duration
	scratch  string
	probe    func(ctx context.Context, a Address, access Access, scratch string) (string, error)
	added    chan struct{}

	mu            sync.Mutex
	watches       map[watchKey]*watch
	subscriptions map[string]*watch
}

// A watchKey covers the credentials too, so that nobody learns a revision that
// their own could not fetch.
type watchKey struct {
	address Address
	access  [sha256.Size]byte
}

type watch struct {
	key    watchKey
	access Access

	// The Watcher's lock guards the rest.
	wake         map[string]func()
	revision     string
	probed, busy bool
}

// NewWatcher returns a Watcher that polls at the interval, or never if that is
// not positive. scratchDir may be emptied or removed at any time.
func NewWatcher(interval time.Duration, scratchDir string) *Watcher {
	return &Watcher{
		interval: interval, scratch: scratchDir, probe: Probe, added: make(chan struct{}, 1),
		watches: map[watchKey]*watch{}, subscriptions: map[string]*watch{},
	}
}

// Watch replaces the subscriber's subscription, and returns the last revision
// seen: none before the first probe, after a failed one, or for an address that
// cannot move. wake is called whenever that value changes, and must not block.
func (w *Watcher) Watch(subscriber string, a Address, access Access, wake func()) string {
	if !a.Moving() || w.interval <= 0 {
		w.Forget(subscriber)
		return ""
	}
	a.Subdir, access = "", access.narrow(a)
	key := watchKey{address: a, access: sha256.Sum256(fmt.Appendf(nil, "%q", access))}

	w.mu.Lock()
	defer w.mu.Unlock()
	found, ok := w.watches[key]
	if !ok {
		found = &watch{key: key, access: access, wake: map[string]func(){}}
		w.watches[key] = found
		select {
		case w.added <- struct{}{}:
		default:
		}
	}
	if w.subscriptions[subscriber] != found {
		w.unsubscribe(subscriber)
		w.subscriptions[subscriber] = found
	}
	found.wake[subscriber] = wake
	return found.revision
}

// Forget ends the subscriber's subscription, if it has one.
func (w *Watcher) Forget(subscriber string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unsubscribe(subscriber)
}

func (w *Watcher) unsubscribe(subscriber string) {
	old, ok := w.subscriptions[subscriber]
	if !ok {
		return
	}
	delete(w.subscriptions, subscriber)
	delete(old.wake, subscriber)
	if len(old.wake) == 0 {
		delete(w.watches, old.key)
	}
}

// Start polls until ctx ends. A new source is probed at once.
func (w *Watcher) Start(ctx context.Context) error {
	var probes sync.WaitGroup
	defer probes.Wait()
	slots := make(chan struct{}, maxConcurrentProbes)
	tick := time.Tick(w.interval)
	for {
		var all bool
		select {
		case <-ctx.Done():
			return nil
		case <-w.added:
		case <-tick:
			all = true
		}
		for _, due := range w.claim(all) {
			probes.Go(func() {
				slots <- struct{}{}
				defer func() { <-slots }()
				if revision := w.look(ctx, due); ctx.Err() == nil {
					w.record(due, revision)
				}
			})
		}
	}
}

// claim marks as busy, and returns, the new watches or all that are idle.
func (w *Watcher) claim(all bool) []*watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	var due []*watch
	for _, candidate := range w.watches {
		// A ref that proved to be a short hash stays put, and is costly to look up.
		settled := strings.HasPrefix(candidate.revision, "sha1:")
		if !candidate.busy && !settled && (all || !candidate.probed) {
			candidate.busy = true
			due = append(due, candidate)
		}
	}
	return due
}

// look returns no revision for a failure. Reporting it is left to the next fetch.
func (w *Watcher) look(ctx context.Context, at *watch) string {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// The second try is for a scratch folder that was emptied under the first.
	for try := 0; try < 2 && ctx.Err() == nil; try++ {
		_ = os.MkdirAll(w.scratch, privateFolderMode) // MkdirTemp fails if this did.
		dir, err := os.MkdirTemp(w.scratch, "probe")
		if err != nil {
			continue
		}
		revision, err := w.probe(ctx, at.key.address, at.access, dir)
		_, missing := os.Stat(dir)
		_ = os.RemoveAll(dir)
		if err == nil {
			return revision
		}
		if missing == nil {
			break
		}
	}
	return ""
}

func (w *Watcher) record(at *watch, revision string) {
	w.mu.Lock()
	var wake []func()
	if revision != at.revision {
		wake = slices.Collect(maps.Values(at.wake))
	}
	at.revision, at.probed, at.busy = revision, true, false
	w.mu.Unlock()
	for _, f := range wake {
		f()
	}
}
