package queue

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/provideriac/provider-iac/internal/model/run"
)

var errPreempted = errors.New("the Workspace had a run of its own to make")

// A preview waits for a moment at which its Workspace has nothing to do.
type preview struct {
	id   ID
	seat Seat

	// started is closed once interrupt is set.
	started   chan struct{}
	parent    context.Context //nolint:containedctx // Its turn comes on another goroutine.
	ctx       context.Context //nolint:containedctx // Likewise.
	interrupt context.CancelCauseFunc
}

// A Previewer makes the request for a preview whose turn has come, and says how long it may take.
type Previewer func(ctx context.Context) (run.Request, time.Duration, error)

// Preview carries out a run that commits nothing. It holds no slot that an edit
// could use, gives way to any run of its Workspace's, and then starts afresh.
func (q *Queue) Preview(ctx context.Context, id ID, seat Seat, prepare Previewer) (run.Result, error) {
	for {
		p := &preview{id: id, seat: seat, parent: ctx, started: make(chan struct{})}
		q.mu.Lock()
		q.previews = append(q.previews, p)
		q.dispatch()
		q.mu.Unlock()

		var res run.Result
		var err error
		select {
		case <-ctx.Done():
		case <-p.started:
			res, err = q.preview(p.ctx, prepare)
		}
		if again := q.endPreview(p); ctx.Err() != nil {
			return run.Result{}, ctx.Err()
		} else if err == nil || !again {
			return res, err
		}
	}
}

func (q *Queue) preview(ctx context.Context, prepare Previewer) (run.Result, error) {
	req, timeout, err := prepare(ctx)
	if err != nil {
		return run.Result{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancel()
	started := time.Now()
	res, err := q.opts.Executor.Execute(ctx, req, func(run.Event) error { return nil })
	result := "Succeeded"
	switch cause := interruption(ctx, err); {
	case errors.Is(cause, errTimeout):
		result, err = "Interrupted", run.Failedf("", "The preview was interrupted after the Workspace's timeout of %s.", timeout)
	case cause != nil:
		result = "Cancelled"
	case err != nil:
		result = "Failed"
	}
	q.opts.Metrics.RunDuration.WithLabelValues(string(run.KindPreview), result).Observe(time.Since(started).Seconds())
	return res, err
}

// endPreview reports whether the preview was cut short by the queue.
func (q *Queue) endPreview(p *preview) (again bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.previewing[p.id] != p {
		q.previews = slices.DeleteFunc(q.previews, func(other *preview) bool { return other == p })
		return false
	}
	again = p.ctx.Err() != nil
	p.interrupt(nil)
	delete(q.previewing, p.id)
	q.previewLoad.add(p.seat, -1)
	q.runs.Done()
	q.dispatch()
	return again
}

// startPreview starts one if it can. Tenants take turns here too.
func (q *Queue) startPreview() bool {
	able := slices.DeleteFunc(slices.Clone(q.previews), func(p *preview) bool {
		e := q.entries[p.id]
		busy := e != nil && (e.activity.Running != nil || e.task != nil && !e.task.Step.Routine())
		return busy || q.previewing[p.id] != nil || !q.hasRoom(p.seat, true)
	})
	if len(able) == 0 {
		return false
	}
	p := slices.MinFunc(able, func(a, b *preview) int { return cmp.Compare(q.turns[a.seat.Tenant], q.turns[b.seat.Tenant]) })
	q.previews = slices.DeleteFunc(q.previews, func(other *preview) bool { return other == p })
	p.ctx, p.interrupt = context.WithCancelCause(p.parent)
	q.previewing[p.id] = p
	q.previewLoad.add(p.seat, 1)
	q.takeTurn(p.seat.Tenant)
	q.runs.Add(1)
	close(p.started)
	return true
}
