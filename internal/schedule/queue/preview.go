package queue

import (
	"context"
	"errors"
	"slices"
)

// errPreempted is the cause with which a preview is interrupted when its Workspace starts a task.
var errPreempted = errors.New("the Workspace had a run of its own to make")

// previews holds the previews that wait, in order, and those that run. They are counted apart
// from tasks, so that a preview never takes a slot that an edit could use.
type previews struct {
	waiting []*preview
	running map[ID]*preview
	usage   usage
}

// A preview waits for a moment at which its Workspace has nothing else to do.
type preview struct {
	id        ID
	slot      Slot
	started   chan struct{}
	interrupt context.CancelCauseFunc
}

func (ps *previews) stopWaiting(p *preview) {
	ps.waiting = slices.DeleteFunc(ps.waiting, func(other *preview) bool { return other == p })
}

// Preview waits for a turn, and then calls do on the caller's goroutine. If the queue interrupts
// do, Preview waits for another turn and calls it again.
func (q *Queue[T]) Preview(ctx context.Context, id ID, slot Slot, do func(context.Context) error) error {
	for {
		interrupted, err := q.tryPreview(ctx, id, slot, do)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil || !interrupted {
			return err
		}
	}
}

func (q *Queue[T]) tryPreview(ctx context.Context, id ID, slot Slot, do func(context.Context) error) (interrupted bool, err error) {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	p := &preview{id: id, slot: slot, started: make(chan struct{}), interrupt: interrupt}
	q.mu.Lock()
	q.previews.waiting = append(q.previews.waiting, p)
	q.dispatch()
	q.mu.Unlock()
	defer q.finishPreview(p)

	select {
	case <-ctx.Done():
		return true, ctx.Err()
	case <-p.started:
		err := do(ctx)
		return ctx.Err() != nil, err
	}
}

func (q *Queue[T]) finishPreview(p *preview) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.previews.running[p.id] != p {
		q.previews.stopWaiting(p)
		return
	}
	delete(q.previews.running, p.id)
	q.previews.usage.add(p.slot, -1)
	q.active.Done()
	q.dispatch()
}

// startPreview starts one preview, if any can start. Tenants take turns here too.
func (q *Queue[T]) startPreview() bool {
	var next *preview
	for _, p := range q.previews.waiting {
		waiting := q.waiting[p.id]
		busy := q.running[p.id] != nil || q.previews.running[p.id] != nil || waiting != nil && waiting.Priority != PriorityRoutine
		if !busy && q.limits.allow(p.slot, &q.usage, &q.previews.usage) && (next == nil || q.turns.compare(p.slot.Tenant, next.slot.Tenant) < 0) {
			next = p
		}
	}
	if next == nil {
		return false
	}
	q.previews.stopWaiting(next)
	q.previews.running[next.id] = next
	q.previews.usage.add(next.slot, 1)
	q.turns.take(next.slot.Tenant)
	q.active.Add(1)
	close(next.started)
	return true
}
