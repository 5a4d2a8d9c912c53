package queue

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// confirmTime bounds the look-ups before a run.
	confirmTime = time.Minute

	// troublePause keeps a task that cannot start from spinning.
	troublePause = time.Second
)

// A work is one run, from its lease to its commit.
type work struct {
	*Queue

	id        ID
	interrupt context.CancelCauseFunc
	order     *lifecycle.Order
	log       logr.Logger
	started   time.Time

	// lease is nil for a quiet plan.
	lease *record.Lease

	// found is the state that an action has found, and incoming the one to put in
	// its place. They are recorded only if the action succeeds.
	found    *run.FoundState
	incoming *run.State

	mayHoldLock bool

	// result is an apply's, once it has one.
	result *run.Result

	tail      run.LogTail
	progress  run.Progress
	unsaid    bool
	reported  time.Time
	announced time.Time
}

func (q *Queue) carryOut(ctx context.Context, t *Task, interrupt context.CancelCauseFunc) {
	w := &work{Queue: q, id: t.ID, interrupt: interrupt, log: q.opts.Log.WithValues("namespace", t.ID.Namespace, "name", t.ID.Name)}
	err := w.confirm(ctx, t)
	if err == nil && w.order != nil {
		err = w.run(ctx)
	}
	if errors.Is(err, run.ErrDetached) {
		w.log.Info("Leaving an apply to go on in its Job", "job", w.lease.Job)
	} else if err != nil && !errors.Is(err, errFenced) && ctx.Err() == nil {
		w.log.Error(err, "Cannot carry out a run", "step", t.Step.Verb)
		time.Sleep(troublePause)
	}
}

// confirm checks again all that may have changed while the task waited. Only
// Create and Update queue an apply, so a plan's turn never becomes one.
func (w *work) confirm(ctx context.Context, t *Task) error {
	ctx, cancel := context.WithTimeout(ctx, confirmTime)
	defer cancel()
	o, err := t.Confirm(ctx)
	// One whose mode has changed is queued again, against the other limit.
	if err != nil || o == nil || o.Verb != t.Step.Verb || o.Verb != lifecycle.Act && (o.Inputs.Config.Job != nil) != t.Job {
		return err
	}
	w.order, w.started = o, time.Now()
	w.note(w.id, func(a *lifecycle.Activity) bool {
		a.Running, a.Access, w.entries[w.id].key = &o.Step, o.Digests.Access, o.Record.Key
		return !o.Quiet
	})
	return nil
}

func (w *work) run(ctx context.Context) error {
	o := w.order
	if !o.Quiet {
		if err := w.begin(ctx, o.Kind()); err != nil {
			return err
		}
		if o.Resume {
			w.started, w.announced = w.lease.Started, time.Now()
			w.log.Info("Resuming an apply that has gone on in its Job", "job", w.lease.Job)
		}
		renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		go w.renew(renewing)
	}
	ctx, cancel := context.WithDeadlineCause(ctx, w.started.Add(o.Rules.Timeout), errTimeout)
	defer cancel()
	if o.Verb == lifecycle.Act {
		return w.act(ctx)
	}

	if !o.Quiet && !o.Resume {
		w.reportProgress(ctx, false)
	}
	res, err := w.execute(ctx, o.RunRequest())
	w.copyLog(res.LogEnd)
	if o.Verb != lifecycle.Apply {
		return w.planned(ctx, res, err)
	}
	if !errors.Is(err, run.ErrDetached) {
		err = w.applied(ctx, res, err)
	}
	if w.lease.Job != "" {
		w.opts.Jobs.Release(w.lease.Job, err == nil)
	}
	return err
}

func (w *work) execute(ctx context.Context, req run.Request) (run.Result, error) {
	if w.lease != nil {
		req.Job, req.Resume = w.lease.Job, w.order.Resume
	}
	res, err := w.opts.Executor.Execute(ctx, req, func(e run.Event) error {
		err := w.event(ctx, e)
		w.note(w.id, func(a *lifecycle.Activity) bool {
			wake := a.Trouble != ""
			a.Trouble = ""
			return wake
		})
		if errors.Is(err, errFenced) {
			w.interrupt(errLeaseLost)
		}
		return err
	})
	w.mayHoldLock = res.MayHoldLock
	return res, err
}

// endLease gives up the lease, and has a lock that the run may have left released.
func (w *work) endLease(r *record.Record, cutShort bool) {
	if r.Lease != nil && (cutShort || w.mayHoldLock) {
		lifecycle.Abandoned(r, time.Now())
	}
	r.Lease = nil
}

// reportProgress reports a run that is under way.
func (w *work) reportProgress(ctx context.Context, milestone bool) {
	r := Report{Result: v1beta1.RunRunning, Milestone: milestone, Log: w.tail.String(), Message: lifecycle.Progress(w.progress)}
	if rec := w.order.Record; w.order.Verb == lifecycle.Apply {
		r.Plan, r.Revision = rec.Plan, rec.Code.Revision
	}
	w.report(ctx, r)
	w.reported, w.unsaid = time.Now(), false
}

func (w *work) copyLog(lines []string) {
	if w.order.Rules.Logging {
		for _, line := range lines {
			w.log.Info("Engine output", "line", line)
		}
	}
}
