package providers

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/hashicorp/go-version"
)

// resolutionLife is how long a constraint resolves to the same version without asking the engine.
const resolutionLife = 10 * time.Minute

type question struct {
	mirror               mirror
	address, constraints string
}

type answer struct {
	version *version.Version
	expires time.Time
}

// resolutions remembers which version a constraint chose, and never whether it is on disk.
type resolutions struct {
	mu      sync.Mutex
	answers map[question]answer
}

func (r *resolutions) get(q question, now time.Time) *version.Version {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.answers[q]; now.Before(a.expires) {
		return a.version
	}
	return nil
}

func (r *resolutions) put(q question, v *version.Version, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers == nil {
		r.answers = map[question]answer{}
	}
	maps.DeleteFunc(r.answers, func(_ question, a answer) bool { return !now.Before(a.expires) })
	r.answers[q] = answer{version: v, expires: now.Add(resolutionLife)}
}

// turns is a mutex for each key, which a waiter can give up on.
type turns struct {
	taken sync.Map // key to a channel that closes when the turn ends
}

// take waits for the key, and returns the function that ends the turn.
func (t *turns) take(ctx context.Context, key string) (func(), error) {
	mine := make(chan struct{})
	for ctx.Err() == nil {
		theirs, busy := t.taken.LoadOrStore(key, mine)
		if !busy {
			return func() {
				t.taken.Delete(key)
				close(mine)
			}, nil
		}
		select {
		case <-theirs.(chan struct{}): //nolint:forcetypeassert // The map holds nothing else.
		case <-ctx.Done():
		}
	}
	return nil, fmt.Errorf("stopped waiting: %w", ctx.Err())
}
