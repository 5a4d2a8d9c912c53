package fetch

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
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

// A Watcher polls sources that can change, such as branches. It probes each source once, however many
// subscribers it has, and probes all refs of a git repository together.
type Watcher struct {
	interval time.Duration
	scratch  string
	probe    func(ctx context.Context, t task) (outcome, error)
	wakeup   chan struct{}

	mu            sync.Mutex
	watches       map[watchKey]*watch
	subscriptions map[string]*watch
}

// A watchKey identifies a watch. It includes a digest of the credentials, so that no subscriber learns
// a revision that its own credentials could not fetch.
type watchKey struct {
	address address.Address
	access  [sha256.Size]byte
}

// A watch is one source that is being polled.
type watch struct {
	key    watchKey
	access Access

	// The Watcher's lock guards these fields.
	wake     map[string]func() // by subscriber
	revision string
	problem  error // Why the last probe found no revision.
	due      bool  // A probe is wanted before the next interval.
	probing  bool
}

// NewWatcher returns a Watcher that polls at the interval, or never if that is
// not positive. scratchDir may be emptied or removed at any time.
func NewWatcher(interval time.Duration, scratchDir string) *Watcher {
	return &Watcher{
		interval: interval, scratch: scratchDir, probe: probe, wakeup: make(chan struct{}, 1),
		watches: map[watchKey]*watch{}, subscriptions: map[string]*watch{},
	}
}

// Watch subscribes to a source, and ends the subscriber's previous subscription. It returns the last
// revision seen. That is empty before the first probe, after a failed probe, and for an address that
// cannot change. The error says why the last probe failed. wake is called whenever either changes,
// and must not block.
func (w *Watcher) Watch(subscriber string, a address.Address, access Access, wake func()) (string, error) {
	if !a.Mutable() || w.interval <= 0 {
		w.Forget(subscriber)
		return "", nil
	}
	a.Subdir, access = "", access.neededFor(a)
	encoded, _ := json.Marshal(access) //nolint:errchkjson // It is plain data, and only its digest is kept.
	key := watchKey{address: a, access: sha256.Sum256(encoded)}

	w.mu.Lock()
	defer w.mu.Unlock()
	found, ok := w.watches[key]
	if !ok {
		found = &watch{key: key, access: access, wake: map[string]func(){}, due: true}
		w.watches[key] = found
		w.wakeLoop()
	}
	if w.subscriptions[subscriber] != found {
		w.unsubscribe(subscriber)
		w.subscriptions[subscriber] = found
	}
	found.wake[subscriber] = wake
	return found.revision, found.problem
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

// Refresh probes the matching sources at once, for example when a webhook reports a push.
func (w *Watcher) Refresh(match func(address.Address) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, at := range w.watches {
		if match(at.key.address) {
			at.due = true
			w.wakeLoop()
		}
	}
}

// wakeLoop tells the loop in Start that a watch is due.
func (w *Watcher) wakeLoop() {
	select {
	case w.wakeup <- struct{}{}:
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
		case <-w.wakeup:
		case <-tick:
			all = true
		}
		for _, group := range w.claim(all) {
			probes.Go(func() {
				slots <- struct{}{}
				defer func() { <-slots }()
				w.poll(ctx, group)
			})
		}
	}
}

// isListedRef reports whether a listing of the repository's refs can answer the watch. A ref that
// looks like a short hash needs its own probe, until a probe shows it to be a branch or a tag.
func (at *watch) isListedRef() bool {
	return at.key.address.Kind == address.Git && (!shortCommit.MatchString(at.key.address.Ref) || strings.Contains(at.revision, "@"))
}

// claim marks the watches that are due as being probed, and returns them in groups that need one probe
// each. With all, it takes every watch that is not being probed already.
func (w *Watcher) claim(all bool) map[watchKey][]*watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	groups := map[watchKey][]*watch{}
	for _, candidate := range w.watches {
		// A ref that turned out to be a short hash cannot change, and is expensive to look up.
		settled := strings.HasPrefix(candidate.revision, "sha1:")
		if !candidate.probing && !settled && (all || candidate.due) {
			candidate.probing, candidate.due = true, false
			group := candidate.key
			if candidate.isListedRef() {
				group.address.Ref = ""
			}
			groups[group] = append(groups[group], candidate)
		}
	}
	return groups
}

// poll probes a group, and records the result in each of its watches.
func (w *Watcher) poll(ctx context.Context, group []*watch) {
	revisions, err := w.probeGroup(ctx, group)
	if ctx.Err() != nil {
		return
	}
	for i, at := range group {
		switch {
		case err != nil:
			w.record(at, "", pollProblem(err))
		case revisions[i] == "" && len(group) > 1 && !shortCommit.MatchString(at.key.address.Ref):
			w.record(at, "", ErrRefGone)
		default:
			w.record(at, revisions[i], nil)
		}
	}
}

// ErrRefGone is the error of a poll that reached the repository, and did not find the ref.
var ErrRefGone = errors.New("the repository no longer has the branch or tag")

var errPollFailed = errors.New("the request failed; check the address, the server and the credentials")

// pollProblem reduces a probe's error to a fixed text. The error itself may quote a server or git,
// and nothing here could mask a credential in it.
func pollProblem(err error) error {
	if errors.Is(err, errNoRef) {
		return ErrRefGone
	}
	for _, cause := range []error{errDenied, errNotFound, errStalled, errUnreachable} {
		if errors.Is(err, cause) {
			return cause
		}
	}
	return errPollFailed
}

// probeGroup returns the revision of each watch in the group.
func (w *Watcher) probeGroup(ctx context.Context, group []*watch) ([]string, error) {
	t := task{Address: group[0].key.address, Access: group[0].access}
	if len(group) > 1 {
		for _, at := range group {
			t.Refs = append(t.Refs, at.key.address.Ref)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	failure := errStalled
	// Try a second time only if the scratch folder was removed during the first attempt.
	for try := 0; try < 2 && ctx.Err() == nil; try++ {
		_ = os.MkdirAll(w.scratch, privateFolderMode) // MkdirTemp fails if this did.
		dir, err := os.MkdirTemp(w.scratch, "probe")
		if err != nil {
			failure = err
			continue
		}
		t.Scratch = dir
		got, err := w.probe(ctx, t)
		_, missing := os.Stat(dir)
		_ = os.RemoveAll(dir)
		if err == nil && len(group) > 1 {
			return got.Revisions, nil
		} else if err == nil {
			return []string{got.Revision}, nil
		}
		failure = err
		if missing == nil {
			break
		}
	}
	return nil, failure
}

func (w *Watcher) record(at *watch, revision string, problem error) {
	w.mu.Lock()
	var wake []func()
	if revision != at.revision || !errors.Is(problem, at.problem) {
		wake = slices.Collect(maps.Values(at.wake))
	}
	at.revision, at.problem, at.probing = revision, problem, false
	if at.due {
		w.wakeLoop()
	}
	w.mu.Unlock()
	for _, f := range wake {
		f()
	}
}
