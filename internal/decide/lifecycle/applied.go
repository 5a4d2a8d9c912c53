package lifecycle

import (
	"fmt"
	"time"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// Begin records that a run has the state to itself.
func Begin(r *record.Record, o *Order, lease record.Lease) {
	lease.Destroy, lease.Trigger = o.Destroy, o.Trigger
	if o.Verb != Act {
		r.Runs++
		lease.Run = r.Runs
	}
	r.Lease = &lease
}

// Starting records, before an apply changes anything, that its plan is spent
// and all that destroy would need.
func Starting(r *record.Record, o *Order) {
	p := r.Plan
	r.Epoch++
	r.Lease.Applying = true
	r.StartedPlans = latest(r.StartedPlans, record.StartedPlan{ID: p.ID, Counts: p.Saved.Counts, Run: r.Runs})
	r.State.Engine = string(o.Inputs.Engine.Name)
	o.takeOver(r)
	r.Journal, r.Doubts = p.Saved.Journal, ""
	r.Files = p.Saved.Files
	if o.Destroy || !settled(r, o.Digests) {
		// From here on the world matches neither the old inputs nor the new.
		unsettle(r)
	}
}

// Applied records the end of an apply.
func Applied(r *record.Record, o *Order, res run.Result, err error, now time.Time) {
	p := r.Plan
	if run.ClassOf(err) == run.Stale && p.Trigger == TriggerRetry {
		err = run.Failedf("", "%s", err) // Twice in a row, so back off.
	}
	if !r.Lease.Applying {
		o.notStarted(r, err, now)
		return
	}
	r.Plan = nil
	if res.Files != nil || res.StateComplete {
		r.Files = res.Files
	}
	if res.StateComplete {
		r.Journal = nil
	} else {
		r.PossibleLockHolders = latest(r.PossibleLockHolders, span(r.Lease, now))
		if res.Journal != nil {
			r.Journal = res.Journal
		}
	}
	if err == nil && o.Destroy && !Empty(r) {
		err = run.Blockedf(reason.DestroyIncomplete, "The state still holds %s after the destroy. Remove any -target from destroyArgs, or take Delete out of managementPolicies to leave them.",
			run.Resources(r.State.Summary.Resources))
	}
	if replace := r.LastPlanned.Replace; replace != "" && err != nil {
		finishAction(r, replace, true, err.Error())
	} else if replace != "" {
		finishAction(r, replace, false, "Plan "+p.ID+" was applied: "+p.Saved.Counts.String()+".")
	}

	switch {
	case run.ClassOf(err) == run.Stale:
		r.Replan = TriggerRetry
	case run.ClassOf(err) == run.Interrupted:
		r.Doubts, r.Replan = err.Error(), TriggerRecovery
	case err != nil:
		o.fail(r, err, now)
		r.Failure.Count += p.Failures
	default:
		r.State.Exists = true
		setOutputs(r, res.Outputs)
		settle(r, o.Digests)
		repeat(r, p)
	}
}

// notStarted handles an apply that changed nothing. Its plan will be made again
// with the same id, so an Approval still holds.
func (o *Order) notStarted(r *record.Record, err error, now time.Time) {
	switch run.ClassOf(err) {
	case run.Interrupted:
	case run.Stale:
		r.Replan = TriggerRetry
	default:
		o.fail(r, err, now)
		r.Failure.Count += r.Plan.Failures
	}
}

// repeat counts repairs of one diff, and at the limit asks for a plan at once:
// real drift is gone by then, and a diff that never settles is not.
func repeat(r *record.Record, p *record.Plan) {
	switch {
	case !p.Drift:
		r.Repeats = record.Repeats{}
	case r.Repeats.Shape == p.Saved.Shape:
		r.Repeats.Count++
	default:
		r.Repeats = record.Repeats{Shape: p.Saved.Shape, Count: 1}
	}
	if r.Repeats.Count >= maxRepeats {
		r.Replan = TriggerVerify
	}
}

// Doubts says what is known of the dead run that holds the record's lease.
func Doubts(r *record.Record, journal run.Journal) string {
	if !r.Lease.Applying {
		return "The provider stopped before this run ended. Nothing was changed."
	}
	return fmt.Sprintf("Run %d was interrupted without warning. %s", r.Lease.Run, journal.Doubts())
}

// Recovered takes the lease from a dead run that lived until a time.
func Recovered(r *record.Record, journal run.Journal, until time.Time) {
	if r.Lease.Applying {
		r.Doubts, r.Plan = Doubts(r, journal), nil
		if r.LastPlanned.Replace != "" {
			finishAction(r, r.LastPlanned.Replace, true, r.Doubts)
		}
	}
	r.PossibleLockHolders = latest(r.PossibleLockHolders, span(r.Lease, until))
	r.Lease, r.Replan = nil, TriggerRecovery
}

// Abandoned records that the run with the lease may have left a lock.
func Abandoned(r *record.Record, now time.Time) {
	r.PossibleLockHolders = latest(r.PossibleLockHolders, span(r.Lease, now))
}

func span(l *record.Lease, until time.Time) run.LockHolder {
	return run.LockHolder{Host: l.Host, From: l.Started, Until: until}
}

// Adopt hands a record to a new Workspace, which starts with a plan of its own.
func Adopt(r *record.Record, owner record.Owner) {
	r.State.Adopted = r.Owner == nil && r.State.Location.Backend != ""
	r.Owner = &owner
	if r.Lease == nil {
		r.Plan = nil
	}
	r.LastPlanned, r.Repeats, r.Failure, r.DestroyPrevented = record.PlanInputs{}, record.Repeats{}, nil, false
	unsettle(r)
}

// WorthKeeping reports whether a record outlives its Workspace. Another backend's
// state that was only looked at needs none.
func WorthKeeping(r *record.Record) bool {
	return !Empty(r) && (r.Snapshot != nil || r.Epoch > 0 || r.State.Current != 0)
}

// Orphan leaves a record with no owner, nothing to apply, and no credentials. A
// Workspace that adopts it cannot destroy it before having applied it.
func Orphan(r *record.Record) {
	r.Owner, r.Plan, r.Snapshot = nil, nil, nil
}
