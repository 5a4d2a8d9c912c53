package journal

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// patience is how long to wait for a step that the engine is known to print at once. If the step
// does not come, the apply goes on, and a crash leaves more in doubt.
const patience = 10 * time.Second

// ErrInterrupted is why a call is not sent once the apply is being stopped.
var ErrInterrupted = errors.New("the change was not started, because the apply is being interrupted")

// A Call asks a provider to create, update or delete an object.
type Call struct {
	Provider, Type string

	// Prior is null for a create, and Planned is null for a delete.
	Prior, Planned cty.Value

	// Sensitive lists the paths in Planned that the provider's schema marks as sensitive.
	Sensitive [][]string
}

// A Reply is a provider's answer to a Call. Its values hold no unknowns.
type Reply struct {
	// State is null if there is no object. Type is the type that its schema gives it.
	State         cty.Value
	Type          cty.Type
	SchemaVersion int64

	// Sensitive lists the paths in State that the provider's schema marks as sensitive.
	Sensitive [][]string

	Private []byte

	// Identity is the JSON of the object's identity, if it has one.
	Identity        []byte
	IdentityVersion int64

	// Failed means that the provider has reported an error.
	Failed bool
}

// A Writer produces the journal of one apply. Its methods are safe for concurrent use, but only
// one goroutine may call Commit.
type Writer struct {
	plan    *Plan
	proxied []string

	// hide is given the secrets in each reply, before the engine can print them.
	hide func(secrets ...string)

	due         chan struct{}
	interrupted chan struct{}
	interrupt   func()
	segments    segments

	mu      sync.Mutex
	matcher *matcher
	calls   int

	// pending holds the entries that are not committed yet. appended and committed count entries.
	pending             []byte
	appended, committed int

	// changed is closed, and replaced, when a waiting call has to look again.
	changed chan struct{}
}

// NewWriter returns a Writer for an apply in which the proxy serves some of the providers.
func NewWriter(plan *Plan, proxied []string, hide func(secrets ...string)) *Writer {
	w := &Writer{
		plan: plan, proxied: proxied, hide: hide, matcher: newMatcher(plan),
		due: make(chan struct{}, 1), interrupted: make(chan struct{}), changed: make(chan struct{}),
	}
	w.interrupt = sync.OnceFunc(func() { close(w.interrupted) })
	w.append(entry{Header: &header{Plan: plan, Proxied: proxied}})
	return w
}

// SeesAllCalls reports whether every operation passes through the Writer. If not, the header has
// to be committed before the engine starts.
func (w *Writer) SeesAllCalls() bool {
	return !slices.ContainsFunc(w.plan.Groups, func(g group) bool { return !slices.Contains(w.proxied, g.Provider) })
}

// SeesAllPlugins is like SeesAllCalls, but leaves out the engine's built-in resources, which exist only in the state.
func (w *Writer) SeesAllPlugins() bool {
	return !slices.ContainsFunc(w.plan.Groups, func(g group) bool { return g.Provider != builtinProvider && !slices.Contains(w.proxied, g.Provider) })
}

// Due receives a value when there are entries that must not wait for the next routine commit.
func (w *Writer) Due() <-chan struct{} { return w.due }

// Commit passes all the entries that have arrived since the last call to commit, which gets nil if
// there are none. If commit succeeds, the calls that wait for those entries go on. If it fails,
// the entries are offered again with the next call.
func (w *Writer) Commit(commit func(*run.JournalAppend) error) error {
	w.mu.Lock()
	text, count := w.pending, w.appended
	w.mu.Unlock()
	if len(text) == 0 {
		return commit(nil)
	}
	next := segments{closed: slices.Clone(w.segments.closed), open: w.segments.open}
	if err := commit(next.add(text)); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.segments, w.pending, w.committed = next, w.pending[len(text):], count
	w.notify()
	return nil
}

// Interrupt lets the engine stop even if nothing can be committed. From now on, calls are refused
// and replies are not held back.
func (w *Writer) Interrupt() { w.interrupt() }

// End records that the engine has exited, and that all of its steps have been read. Abrupt means
// that the engine was interrupted, or that a provider has died.
func (w *Writer) End(abrupt bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.append(entry{End: &end{Abrupt: abrupt}})
}

// History replays all entries, whether or not they are committed. It may not be called during Commit.
func (w *Writer) History() (*History, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var texts [][]byte
	for _, s := range w.segments.closed {
		texts = append(texts, s.text)
	}
	return replay(append(texts, w.segments.open, w.pending))
}

// Begin returns once a call may go to its provider. The caller passes the provider's reply to
// finish, or nil if the result is not known, and gives it to the engine when finish has returned.
func (w *Writer) Begin(ctx context.Context, c Call) (finish func(*Reply), err error) {
	k, described := kind{Provider: c.Provider, Type: c.Type, Action: run.Update}, c.Prior
	if c.Prior.IsNull() {
		k.Action, described = run.Create, c.Planned
	} else if c.Planned.IsNull() {
		k.Action = run.Delete
	}
	attributes, _ := treeOf(described, 3).(map[string]any)
	values := landmarks(attributes, k.Action)

	w.mu.Lock()
	defer w.mu.Unlock()
	// This call may depend on an object whose address is still open, so the steps that the engine
	// has printed before it have to come first in the journal.
	earlier := w.matcher.awaitingStep()
	w.waitPatiently(ctx, func() bool {
		return w.matcher.announced(w.matcher.candidates(k, values)) && !slices.ContainsFunc(earlier, w.awaitsStep)
	})
	started := &call{kind: k, number: w.calls, groups: w.matcher.candidates(k, values)}
	w.calls++
	b := &begin{Provider: k.Provider, Type: k.Type, Action: k.Action, Groups: started.groups}
	if k.Action == run.Create {
		b.Hint = hintOf(attributes, slices.Concat(c.Sensitive, w.secret(started)))
	}
	w.append(entry{Begin: b})
	if m := w.matcher.begin(started); m != nil {
		w.append(entry{Match: m})
	}
	if !w.waitForCommit(ctx) {
		w.append(entry{Answer: &answer{Call: started.number, Failed: true}})
		w.wake()
		w.release(ctx, started)
		return nil, ErrInterrupted
	}
	return func(r *Reply) { w.finish(ctx, started, r) }, nil
}

// secret returns the paths that a call's hint leaves out. A call that fits no operation may have
// the secrets of any.
func (w *Writer) secret(c *call) [][]string {
	var paths [][]string
	add := func(g *group) { paths = append(append(paths, g.Sensitive...), asPaths(g.Secret)...) }
	for _, g := range c.groups {
		add(&w.plan.Groups[g])
	}
	if len(c.groups) == 0 {
		for g := range w.plan.Groups {
			add(&w.plan.Groups[g])
		}
	}
	return paths
}

// marked returns the paths that the plan marks as sensitive for a call.
func (w *Writer) marked(c *call) [][]string {
	var paths [][]string
	for _, g := range c.groups {
		paths = append(paths, w.plan.Groups[g].Sensitive...)
	}
	return paths
}

func (w *Writer) finish(ctx context.Context, c *call, r *Reply) {
	if r != nil && r.Failed && r.State.IsNull() && w.isInterrupted(ctx) {
		r = nil // A provider that is stopped abandons its request, which the cloud may still carry out.
	}
	a, id := w.answerOf(c, r)
	w.mu.Lock()
	defer w.mu.Unlock()
	if a != nil {
		w.append(entry{Answer: a})
		w.waitForCommit(ctx)
	}
	c.id = id
	w.release(ctx, c)
}

// answerOf returns nil if there is no reply, or if a state cannot hold it.
func (w *Writer) answerOf(c *call, r *Reply) (a *answer, id string) {
	if r == nil {
		return nil, ""
	}
	a = &answer{Call: c.number, Failed: r.Failed}
	if r.State.IsNull() {
		return a, ""
	}
	sensitive := slices.Concat(r.Sensitive, w.marked(c))
	w.hide(SensitiveStrings(r.State, sensitive)...)
	attributes, err := ctyjson.Marshal(r.State, r.Type)
	if err != nil {
		return nil, ""
	}
	a.Object = &object{
		SchemaVersion: r.SchemaVersion, Attributes: attributes, Sensitive: sensitivePaths(r.State, sensitive),
		Private: r.Private, Identity: r.Identity, IdentityVersion: r.IdentityVersion,
	}
	top, _ := treeOf(r.State, 1).(map[string]any)
	id, _ = top["id"].(string)
	return a, id
}

// release waits until the engine may have a call's result. Of the calls of one kind that have no
// operation yet, it gets one result at a time, so that its next step can be about no other.
func (w *Writer) release(ctx context.Context, c *call) {
	for slices.Contains(w.matcher.unmatched, c) && !w.isInterrupted(ctx) {
		ahead := w.matcher.awaitingStep()
		i := slices.IndexFunc(ahead, func(other *call) bool { return other.kind == c.kind })
		if i < 0 {
			break
		}
		if !w.waitPatiently(ctx, func() bool { return !w.awaitsStep(ahead[i]) }) {
			ahead[i].overdue = true
		}
	}
	c.released = true
}

func (w *Writer) awaitsStep(c *call) bool {
	return !c.overdue && slices.Contains(w.matcher.unmatched, c)
}

// Step takes the start or the end of an operation, as the engine prints it. The id is that of the
// object, if it has one. Step never waits.
func (w *Writer) Step(address string, action run.Action, stage run.Stage, id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.notify()
	// An address has several deletes if it has deposed objects, and a step does not say which is meant.
	operations := w.matcher.byAddress[addressKey{address, action}]
	if stage == run.Started {
		for _, op := range operations {
			w.matcher.start(op)
			w.append(entry{Step: &step{Operation: op, Stage: stage}})
		}
		return
	}
	w.matchReleased(operations, id)
	if len(operations) != 1 {
		return
	}
	op := operations[0]
	w.matcher.take(op)
	s := &step{Operation: op, Stage: stage}
	if !slices.Contains(w.proxied, w.plan.kindOf(op).Provider) {
		s.ID = id
	}
	w.append(entry{Step: s})
	if w.plan.node(op).Provisioners {
		w.wake()
	}
}

// Provisioning takes the start of a provisioner. It never waits.
func (w *Writer) Provisioning(address string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.notify()
	// The provisioners of a delete come before its call, and say nothing about it.
	deleting := slices.ContainsFunc(w.matcher.byAddress[addressKey{address, run.Delete}], func(op int) bool {
		return w.matcher.operations[op] == operationStatus{started: true}
	})
	if !deleting {
		w.matchReleased(w.matcher.byAddress[addressKey{address, run.Create}], "")
	}
}

func (w *Writer) matchReleased(operations []int, id string) {
	for _, op := range operations {
		if !w.matcher.operations[op].started {
			continue
		}
		if m := w.matcher.answered(op, id); m != nil {
			w.append(entry{Match: m})
			w.wake()
			return
		}
	}
}

func (w *Writer) append(e entry) {
	w.pending = append(append(w.pending, encode(e)...), '\n')
	w.appended++
}

func (w *Writer) wake() {
	select {
	case w.due <- struct{}{}:
	default:
	}
}

func (w *Writer) notify() {
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *Writer) isInterrupted(ctx context.Context) bool {
	select {
	case <-w.interrupted:
		return true
	default:
		return ctx.Err() != nil
	}
}

// waitForCommit reports whether all entries so far were committed before any interrupt.
func (w *Writer) waitForCommit(ctx context.Context) bool {
	count := w.appended
	w.wake()
	return w.wait(ctx, func() bool { return w.committed >= count }) && !w.isInterrupted(ctx)
}

func (w *Writer) waitPatiently(ctx context.Context, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return w.wait(ctx, done)
}

// wait gives up w.mu until done is true. It returns false if it is interrupted first.
func (w *Writer) wait(ctx context.Context, done func() bool) bool {
	for !done() {
		if w.isInterrupted(ctx) {
			return false
		}
		changed := w.changed
		w.mu.Unlock()
		select {
		case <-changed:
		case <-w.interrupted:
		case <-ctx.Done():
		}
		w.mu.Lock()
	}
	return true
}
