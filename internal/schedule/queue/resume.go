package queue

import (
	"context"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// Jobs hold the runs that live in pods of their own.
type Jobs interface {
	// Release follows each apply's Execute. A Job keeps its result until that is committed.
	Release(name string, committed bool)
}

// Resume takes up the apply that holds a record's lease, if that lives in a Job that
// reports to this shard. It reports whether that is so.
func (q *Queue) Resume(r *record.Record) bool {
	l := r.Lease
	if !l.InJob() || l.Shard != q.opts.Shard || r.Owner == nil {
		return false
	}
	task := &Task{
		ID: ID{Namespace: r.Owner.Namespace, Name: r.Owner.Name}, Seat: Seat{Tenant: r.Key.Tenant, Job: true},
		Step: lifecycle.Step{Verb: lifecycle.Apply, Trigger: l.Trigger, Destroy: l.Destroy},
	}
	task.Confirm = func(ctx context.Context) (*lifecycle.Order, error) {
		// All that the apply was given was committed before it began.
		in, err := blob.ReadJSON[*run.Inputs](ctx, q.opts.Store, r.Snapshot.Inputs)
		if err != nil {
			return nil, err
		}
		return &lifecycle.Order{Step: task.Step, Resume: true, Facts: lifecycle.Facts{
			Record: r, Tenant: v1beta1.Tenant{Namespace: r.Key.Tenant}, Inputs: in, Digests: in.Digests(),
			Deleting: l.Destroy, Rules: lifecycle.Rules{Timeout: l.Timeout},
		}}, nil
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	// It is running already, so it waits for no slot.
	if e := q.entry(task.ID); q.wake != nil && e.activity.Running == nil {
		e.task, e.queued = task, time.Now()
		q.start(e)
		q.measure()
	}
	return true
}
