package providers

import (
	"context"
	"fmt"
	"sync"
)

// A keyedMutex is a mutex for each key. Waiting for it can be cancelled.
type keyedMutex struct {
	held sync.Map // from a key to a channel that is closed on unlock
}

// lock waits until the key is free, and returns the function that unlocks it.
func (m *keyedMutex) lock(ctx context.Context, key string) (func(), error) {
	mine := make(chan struct{})
	for ctx.Err() == nil {
		theirs, busy := m.held.LoadOrStore(key, mine)
		if !busy {
			return func() {
				m.held.Delete(key)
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
