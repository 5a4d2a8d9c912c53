package runner

import (
	"time"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// An apply may commit freeCheckpointBytes of states as soon as the engine writes them. After that, each
// state waits one second for every checkpointBytesPerSecond that the apply has committed beyond that.
// So a state of 2 MiB is committed after half a minute, and five times in a quarter of an hour.
const (
	freeCheckpointBytes      = 1 << 20
	checkpointBytesPerSecond = 32 << 10
)

// maxBlindPause is the longest wait if the journal does not see some provider's changes. OpenTofu itself
// saves its state no more often.
const maxBlindPause = 20 * time.Second

// A checkpointPacer says when an apply commits the state that the engine keeps rewriting. The journal
// holds each change already, so a large state is worth its bytes only now and then.
type checkpointPacer struct {
	// changed returns the state if the engine has written a new one since the last call.
	changed func() *run.State
	now     func() time.Time

	// blind means that the journal lacks the replies of some provider.
	blind bool

	// size is the compressed size of the last state, which is the best guess for the next.
	size, spent int
	last        time.Time
}

func newCheckpointPacer(changed func() *run.State, before run.StoredState, blind bool, now func() time.Time) *checkpointPacer {
	p := &checkpointPacer{changed: changed, now: now, blind: blind, last: now()}
	if before.Content != nil {
		p.size = before.Content.Size
	}
	return p
}

// due returns the state if it has changed and its time has come, or else nil.
func (p *checkpointPacer) due() *run.State {
	pause := time.Duration(p.spent+p.size-freeCheckpointBytes) * (time.Second / checkpointBytesPerSecond)
	if p.blind {
		pause = min(pause, maxBlindPause)
	}
	if p.now().Sub(p.last) < pause {
		return nil
	}
	state := p.changed()
	if state != nil {
		p.size, p.spent, p.last = state.Content.Size, p.spent+state.Content.Size, p.now()
	}
	return state
}
