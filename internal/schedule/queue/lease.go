package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// errFenced means that the record is no longer this run's to write.
var errFenced = errors.New("another run has taken over the state")

// begin takes the lease, provided that the record is still the one that the
// order was decided on.
func (w *work) begin(ctx context.Context, kind run.Kind) error {
	now := time.Now()
	lease := record.Lease{ID: rand.Text(), Host: w.opts.Host, Kind: kind, Started: now, Renewed: now}
	if in := w.order.Inputs; in != nil && in.Config.Job != nil {
		lease.Job, lease.Shard, lease.Timeout = run.NewJobName(), w.opts.Shard, w.order.Rules.Timeout
		lease.Host = lease.Job
	}
	// Not even an interrupt may leave it unknown whether the lease was taken.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.opts.Lease/2)
	defer cancel()
	r, err := w.opts.Store.Commit(ctx, w.order.Record.Key, func(r *record.Record) error {
		if r.ResourceVersion != w.order.Record.ResourceVersion {
			return errFenced
		}
		if w.order.Resume {
			// A new ID fences the process that held it.
			r.Lease.ID, r.Lease.Renewed = lease.ID, now
		} else {
			lifecycle.Begin(r, w.order, lease)
		}
		return nil
	})
	if err == nil {
		w.lease = r.Lease
	}
	return err
}

// holds reports whether the run may write a record. A quiet plan has no lease,
// and may if nothing has happened to the state meanwhile.
func (w *work) holds(r *record.Record) bool {
	if w.lease != nil {
		return r.Lease != nil && r.Lease.ID == w.lease.ID
	}
	was := w.order.Record
	return r.Lease == nil && r.Epoch == was.Epoch && r.Owner != nil && *r.Owner == *was.Owner
}

// fenced makes a change conditional on the run's right to write.
func (w *work) fenced(change store.Change) store.Change {
	return func(r *record.Record) error {
		if !w.holds(r) {
			return errFenced
		}
		return change(r)
	}
}

// renew keeps the lease until ctx ends. It interrupts the run well before a
// successor may take the run for dead, but goes on trying: the state has yet to
// be committed.
func (w *work) renew(ctx context.Context) {
	patience := w.opts.Lease * 3 / 4
	lapse := time.AfterFunc(time.Until(w.lease.Renewed.Add(patience)), func() { w.interrupt(errLeaseLost) })
	defer lapse.Stop()
	for pause := w.opts.Lease / 8; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		now := time.Now()
		attempt, cancel := context.WithTimeout(ctx, w.opts.Lease/4)
		_, err := w.opts.Store.Update(attempt, w.order.Record.Key, w.fenced(func(r *record.Record) error {
			r.Lease.Renewed = now
			return nil
		}))
		cancel()
		switch {
		case err == nil:
			lapse.Reset(time.Until(now.Add(patience)))
			pause = w.opts.Lease / 8
		case errors.Is(err, errFenced), errors.Is(err, store.ErrNotFound):
			w.interrupt(errLeaseLost)
			return
		default:
			pause = w.opts.Lease / 32
		}
	}
}

// Expired reports whether another process's lease has run out. It has to be seen
// unrenewed for a while as well, since clocks differ and since its holder, too,
// may only just have got its API server back.
func (q *Queue) Expired(id ID, l record.Lease) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.entry(id)
	if e.lease.ID != l.ID || !e.lease.Renewed.Equal(l.Renewed) {
		e.lease, e.seen = l, time.Now()
	}
	watched := time.Since(e.seen)
	return watched >= q.opts.Lease || watched >= q.opts.Lease/4 && time.Since(l.Renewed) >= q.opts.Lease
}

// Recover closes the books on the dead run that holds a record's lease.
func (q *Queue) Recover(ctx context.Context, dead *record.Record) error {
	journal, err := blob.ReadJSON[run.Journal](ctx, q.opts.Store, dead.Journal)
	if err != nil {
		return err
	}
	// Reporting comes first. A crash in between then repeats it, and never loses it.
	if l := dead.Lease; l.Run > 0 {
		report := Report{
			Owner: *dead.Owner, Tenant: v1beta1.Tenant{Namespace: dead.Key.Tenant}, Lease: *l, Result: v1beta1.RunInterrupted,
			Message: lifecycle.Doubts(dead, journal), Ended: time.Now(), Pending: dead.Plan,
		}
		q.opts.Log.Info("Found an interrupted run", "namespace", dead.Owner.Namespace, "name", dead.Owner.Name, "run", l.Run, "message", report.Message)
		q.opts.Reporter.Report(ctx, report)
		q.opts.Metrics.RunDuration.WithLabelValues(string(report.Type()), string(report.Result)).Observe(l.Renewed.Sub(l.Started).Seconds())
	}
	_, err = q.opts.Store.Update(ctx, dead.Key, func(r *record.Record) error {
		if r.ResourceVersion == dead.ResourceVersion {
			lifecycle.Recovered(r, journal, r.Lease.Renewed.Add(q.opts.Lease))
		}
		return nil
	})
	return err
}
