package queue

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// planCommitTime bounds the commit of a plan, which can always be made again.
const planCommitTime = 5 * time.Minute

// interruption returns why a run that failed was interrupted, if it was.
func interruption(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	return context.Cause(ctx)
}

// planned commits and reports the end of a plan.
func (w *work) planned(ctx context.Context, res run.Result, runErr error) error {
	o, now := w.order, time.Now()
	report := Report{Result: v1beta1.RunSucceeded, Revision: res.Revision, Changes: res.Report, Warning: res.Warning, Log: res.Log, Ended: now}
	switch cause := interruption(ctx, runErr); {
	case errors.Is(cause, errTimeout):
		runErr = run.Failedf("", "The plan was interrupted after its timeout of %s. Raise timeout, or see the Run's log for what it waited for.", o.Rules.Timeout)
		report.Result, report.Message = v1beta1.RunInterrupted, runErr.Error()
	case cause != nil:
		report.Result, report.Message = v1beta1.RunCancelled, fmt.Sprintf("Cancelled because %s.", cause)
	case runErr != nil:
		report.Result, report.Message = v1beta1.RunFailed, runErr.Error()
	}
	cancelled := report.Result == v1beta1.RunCancelled
	if o.Quiet && cancelled {
		return nil
	}

	commitCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), planCommitTime)
	defer cancel()
	news := true
	r, err := w.opts.Store.Commit(commitCtx, o.Record.Key, w.fenced(func(r *record.Record) error {
		if !cancelled {
			news = lifecycle.Planned(r, o, res, runErr, now)
		}
		w.endLease(r, cancelled)
		return nil
	}))
	if err != nil {
		return err
	}
	if !cancelled {
		w.checked(res, runErr)
	}

	report.Lease = record.Lease{Kind: run.KindPlan, Destroy: o.Destroy, Trigger: o.Trigger, Run: r.Runs, Started: w.started}
	if report.Pending = r.Plan; report.Result == v1beta1.RunSucceeded {
		report.Plan, report.Message = r.Plan, run.Counts{}.String()+"."
		if r.Plan != nil {
			report.Message = r.Plan.Saved.Counts.String() + "."
		}
	}
	w.finish(ctx, report, news)
	return nil
}

// checked remembers a plan, which is all that one that found nothing leaves.
func (w *work) checked(res run.Result, runErr error) {
	now := time.Now()
	w.note(w.id, func(a *lifecycle.Activity) bool {
		a.Revisions = []string{w.order.Revision, res.Revision}
		if !res.Skipped {
			a.LastCheck, a.Jitter = now, (rand.Float64()-0.5)/5 //nolint:gosec // Only jitter.
		}
		return false
	})
	if runErr == nil && !res.Skipped {
		w.opts.Metrics.Checked(w.id.Namespace, w.id.Name, now)
	}
}

// applied commits and reports the end of an apply. It returns only when the
// state is in the store, or can never be.
func (w *work) applied(ctx context.Context, res run.Result, runErr error) error {
	o, now := w.order, time.Now()
	report := Report{Plan: o.Record.Plan, Revision: o.Record.Code.Revision, Warning: res.Warning, Log: res.Log, Ended: now}
	report.Result, runErr = w.explainApply(ctx, res, runErr)
	if report.Message = o.Record.Plan.Saved.Counts.String() + "."; runErr != nil {
		report.Message = runErr.Error()
	}

	w.result = &res
	r, err := w.commit(ctx, res.State, res.Unpushed, func(r *record.Record) {
		lifecycle.Applied(r, o, res, runErr, now)
		w.endLease(r, false)
	})
	if errors.Is(err, errFenced) {
		w.log.Info("A run ended after it had lost its lease. Any state that it had is kept as a recovery version.", "run", w.lease.Run, "made", res.Made)
	}
	if errors.Is(err, errFenced) && res.Made+res.InFlight != "" {
		report.Result, report.Pending = v1beta1.RunInterrupted, r.Plan
		report.Message = fmt.Sprintf("Run %d was interrupted, and went on after it had lost its lease. It made, or may have made: %s. Any state that it had is kept as a recovery version. Check that nothing now exists twice.",
			w.lease.Run, strings.Trim(res.Made+", "+res.InFlight, ", "))
		w.report(ctx, report)
	}
	if err != nil {
		return err
	}
	w.note(w.id, func(a *lifecycle.Activity) bool {
		a.LastCheck = time.Now()
		return false
	})
	report.Pending = r.Plan
	w.finish(ctx, report, true)
	return nil
}

func (w *work) explainApply(ctx context.Context, res run.Result, err error) (v1beta1.RunResult, error) {
	if err == nil {
		return v1beta1.RunSucceeded, nil
	}
	aftermath := ""
	switch {
	case res.Unpushed != nil:
		aftermath = " The backend did not take the state. It is safe in the store, and is written back before anything else runs."
	case res.InFlight != "" && res.StateComplete:
		aftermath = " The state is saved. In flight: " + res.InFlight + "."
	case res.InFlight != "":
		aftermath = " In flight, and possibly made without reaching the state: " + res.InFlight + "."
	case res.StateComplete:
		aftermath = " The state is saved."
	}
	switch cause := interruption(ctx, err); {
	case errors.Is(cause, errTimeout):
		return v1beta1.RunInterrupted, run.Failedf("", "The apply was interrupted after its timeout of %s.%s", w.order.Rules.Timeout, aftermath)
	case cause != nil:
		return v1beta1.RunInterrupted, run.Interruptedf("Run %d was interrupted because %s.%s", w.lease.Run, cause, aftermath)
	case run.ClassOf(err) == run.Interrupted:
		return v1beta1.RunInterrupted, run.Interruptedf("%s%s", err, aftermath)
	case res.StateComplete:
		return v1beta1.RunFailed, err
	}
	return v1beta1.RunFailed, run.Rewordf(err, "%s%s", err, aftermath)
}

// finish measures a run, and reports it if it has news.
func (w *work) finish(ctx context.Context, r Report, news bool) {
	if w.lease != nil {
		r.Lease = *w.lease
	}
	kind := string(r.Type())
	if w.order.Quiet {
		kind = "Check"
	}
	took := time.Since(w.started)
	w.opts.Metrics.RunDuration.WithLabelValues(kind, string(r.Result)).Observe(took.Seconds())
	log := w.log.WithValues("type", kind, "trigger", w.order.Trigger, "result", r.Result, "seconds", took.Round(time.Millisecond).Seconds())
	if !news {
		log.V(1).Info("A check found nothing new")
		return
	}
	if r.Lease.Kind == run.KindPlan && r.Plan != nil && r.Plan.Drift {
		w.opts.Metrics.DriftFound.Inc()
	}
	log.Info("A run ended", "run", r.Lease.Run, "message", r.Message)
	w.report(ctx, r)
}
