package fetch

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/provideriac/provider-iac/internal/model/address"
)

const (
	maxConcurrentProbes = 8
	probeTimeout        = time.Minute
)

// A Watcher polls moving sources: each once, however many subscribe to it, and
// the refs of a git repository together.
type Watcher struct {
	interval time.Duration
	scratch  string
	probe    func(ctx context.Context, t task) (outcome, error)
	added    chan struct{}

	mu            sync.Mutex
	watches       map[watchKey]*watch
	subscriptions map[string]*watch
}

// A watchKey covers the credentials too, so that nobody learns a revision that
// their own could not fetch.
type watchKey struct {
	address address.Address
	access  [sha256.Size]byte
}

type watch struct {
	key    watchKey
	access Access

	// The Watcher's lock guards the rest.
	wake       map[string]func()
	revision   string
	owed, busy bool
}

// NewWatcher returns a Watcher that polls at the interval, or never if that is
// not positive. scratchDir may be emptied or removed at any time.
func NewWatcher(interval time.Duration, scratchDir string) *Watcher {
	return &Watcher{
		interval: interval, scratch: scratchDir, probe: probe, added: make(chan struct{}, 1),
		watches: map[watchKey]*watch{}, subscriptions: map[string]*watch{},
	}
}

// Watch replaces the subscriber's subscription, and returns the last revision
// seen: none before the first probe, after a failed one, or for an address that
// cannot move. wake is called whenever that value changes, and must not block.
func (w *Watcher) Watch(subscriber string, a address.Address, access Access, wake func()) string {
	if !a.Mutable() || w.interval <= 0 {
		w.Forget(subscriber)
		return ""
	}
	a.Subdir, access = "", access.narrow(a)
	encoded, _ := json.Marshal(access) //nolint:errchkjson // It is plain data, and only its digest is kept.
	key := watchKey{address: a, access: sha256.Sum256(encoded)}

	w.mu.Lock()
	defer w.mu.Unlock()
	found, ok := w.watches[key]
	if !ok {
		found = &watch{key: key, access: access, wake: map[string]func(){}, owed: true}
		w.watches[key] = found
		w.nudge()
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

// Refresh probes at once the sources that match, as after news of a push.
func (w *Watcher) Refresh(match func(address.Address) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, at := range w.watches {
		if match(at.key.address) {
			at.owed = true
			w.nudge()
		}
	}
}

func (w *Watcher) nudge() {
	select {
	case w.added <- struct{}{}:
	default:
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
				if revisions := w.look(ctx, due); ctx.Err() == nil {
					for i, at := range due {
						w.record(at, revisions[i])
					}
				}
			})
		}
	}
}

// shared reports whether a listing of the repository's refs answers the watch.
// What may be a short hash takes more, until it has proved to be a name.
func (at *watch) shared() bool {
	return at.key.address.Kind == address.Git && (!shortCommit.MatchString(at.key.address.Ref) || strings.Contains(at.revision, "@"))
}

// claim marks as busy the watches that are owed a probe, or all that are idle, and returns them in
// groups that take one probe each.
func (w *Watcher) claim(all bool) map[watchKey][]*watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	due := map[watchKey][]*watch{}
	for _, candidate := range w.watches {
		// A ref that proved to be a short hash stays put, and is costly to look up.
		settled := strings.HasPrefix(candidate.revision, "sha1:")
		if !candidate.busy && !settled && (all || candidate.owed) {
			candidate.busy, candidate.owed = true, false
			group := candidate.key
			if candidate.shared() {
				group.address.Ref = ""
			}
			due[group] = append(due[group], candidate)
		}
	}
	return due
}

// look returns a revision for each of the group, and empty ones for a failure.
// Reporting that is left to the next fetch.
func (w *Watcher) look(ctx context.Context, group []*watch) []string {
	t := task{Address: group[0].key.address, Access: group[0].access}
	if len(group) > 1 {
		for _, at := range group {
			t.Refs = append(t.Refs, at.key.address.Ref)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// The second try is for a scratch folder that was emptied under the first.
	for try := 0; try < 2 && ctx.Err() == nil; try++ {
		_ = os.MkdirAll(w.scratch, privateFolderMode) // MkdirTemp fails if this did.
		dir, err := os.MkdirTemp(w.scratch, "probe")
		if err != nil {
			continue
		}
		t.Scratch = dir
		got, err := w.probe(ctx, t)
		_, missing := os.Stat(dir)
		_ = os.RemoveAll(dir)
		if err == nil && len(group) > 1 {
			return got.Revisions
		} else if err == nil {
			return []string{got.Revision}
		}
		if missing == nil {
			break
		}
	}
	return make([]string, len(group))
}

func (w *Watcher) record(at *watch, revision string) {
	w.mu.Lock()
	var wake []func()
	if revision != at.revision {
		wake = slices.Collect(maps.Values(at.wake))
	}
	if at.revision, at.busy = revision, false; at.owed {
		w.nudge()
	}
	w.mu.Unlock()
	for _, f := range wake {
		f()
	}
}
