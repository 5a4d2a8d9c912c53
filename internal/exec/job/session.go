package job

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/provideriac/provider-iac/internal/exec/runner"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
)

var (
	// errAway has a pod try again, here or at a successor.
	errAway = errors.New("this process does not hold the run")

	// errOver tells a pod to stop.
	errOver = errors.New("the run is over")
)

// A session is the provider's side of one run.
type session struct {
	// over is all that is set once the result is committed.
	over bool

	ctx       context.Context //nolint:containedctx // The pod's calls come on other goroutines.
	req       run.Request
	namespace string

	// assignment and supply are nil in a session that was resumed.
	assignment *assignment
	supply     runner.Supply

	// heard is the time of the pod's last call, in Unix nanoseconds.
	heard atomic.Int64

	// large is held by the one call at a time that may be so.
	large chan struct{}

	outcomes chan outcome
	released chan struct{}

	// committed is set before released is closed.
	committed bool

	// supplying orders the calls to supply, and guards what they have offered.
	supplying sync.Mutex
	offered   map[string]bool

	// mu orders the calls to emit, and guards the rest.
	mu      sync.Mutex
	emit    func(run.Event) error
	process string
	last    int
	answer  error
	journal *blob.Blob

	// applying means that the pod may have begun to change the world, and closed that
	// Execute is returning.
	applying, closed bool
}

func newSession(ctx context.Context, req run.Request, emit func(run.Event) error) *session {
	s := &session{
		ctx: ctx, req: req, emit: emit, applying: req.Resume, journal: req.Journal, offered: map[string]bool{},
		large: make(chan struct{}, 1), outcomes: make(chan outcome, 1), released: make(chan struct{}),
	}
	if req.Resume {
		s.heard.Store(time.Now().UnixNano())
	} else if req.Apply != nil {
		s.journal = req.Apply.Journal
	}
	return s
}

// claim gives the run to the first process that asks, so that it is never made twice.
func (s *session) claim(process string) (*assignment, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.assignment == nil || process == "" || s.process != "" && s.process != process {
		return nil, errOver
	}
	s.process = process
	return s.assignment, nil
}

// event commits one that is new, and returns the answer to it.
func (s *session) event(n numbered) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed || s.applying && s.leaving():
		return errAway
	case n.Number <= s.last:
		return s.answer
	case s.applying && (n.Event.Starting || n.Event.Found != nil):
		return nil // A predecessor committed it, and its answer was lost.
	}
	if err := checkEvent(&s.req, &n.Event, s.applying); err != nil {
		return err
	}
	err := s.emit(n.Event)
	if err != nil && s.applying && s.leaving() {
		return errAway
	}
	if s.last, s.answer = n.Number, err; err == nil {
		s.applying = s.applying || n.Event.Starting
		if n.Event.Journal != nil {
			s.journal = n.Event.Journal
		}
	}
	return err
}

func (s *session) leaving() bool {
	_, leaving := errors.AsType[run.HandoverCause](context.Cause(s.ctx))
	return leaving
}

// say shows why a run is not getting on, or with no text that it now is.
func (s *session) say(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.emit(run.Event{Waiting: &text}) // Nothing is committed, so nothing can fail.
}

// interrupted returns how the run ends if that needs no word from its pod.
func (s *session) interrupted() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.applying && s.leaving():
		s.closed = true
		return run.ErrDetached
	case !s.applying && s.process == "":
		s.closed = true
		return s.ctx.Err()
	}
	return nil
}

// close waits for any event that is being committed, and lets no other follow.
func (s *session) close() (applying bool, journal *blob.Blob) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.applying, s.journal
}

// unwatched reports whether a closed session's apply may have gone on well past its journal.
func (s *session) unwatched() bool {
	return s.req.Resume && s.last == 0 || time.Since(time.Unix(0, s.heard.Load())) > silentFor
}

func (s *session) release(committed bool) {
	s.close()
	s.committed = committed
	close(s.released)
}

// orders waits a while for there to be any.
func (s *session) orders(ctx context.Context) (orders, error) {
	select {
	case <-ctx.Done():
	case <-time.After(ordersWait):
	case <-s.ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.applying && (s.leaving() || s.closed) {
			return orders{}, errAway
		}
		return orders{Interrupt: true}, nil
	}
	return orders{}, nil
}

// finish hands in an outcome, and returns once that is committed.
func (s *session) finish(ctx context.Context, o outcome) error {
	select {
	case s.outcomes <- o:
	default: // It is a repeat.
	}
	select {
	case <-s.released:
		if s.committed {
			return nil
		}
	case <-ctx.Done():
	}
	return errAway
}
