package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	firstBackoff = 5 * time.Second
	maxBackoff   = 15 * time.Minute

	// leasePoll is how often another process's run is looked in on.
	leasePoll = 2 * time.Second
)

// Decide returns what to do next, and what to say meanwhile.
func Decide(f Facts) Decision {
	d := f.decide()
	d.Ready = f.ready()
	if f.Record.Doubts != "" && d.Phase != v1beta1.PhaseFailed {
		d.Message = join(d.Message, f.Record.Doubts)
	}
	return d
}

func (f *Facts) decide() Decision {
	r, running := f.Record, f.Activity.Running
	switch {
	case running != nil:
		d := f.working(running)
		d.Message = join(d.Message, f.Activity.Held)
		if trouble := f.Activity.Trouble; trouble != "" {
			d.Message = join(d.Message, "The result is not stored yet, so do not restart the provider. It keeps trying: "+trouble)
		}
		d.Cancel = running.Verb == Plan && f.unwanted(running)
		return d
	case r.Lease != nil && f.LeaseExpired:
		return Decision{Step: &Step{Verb: Recover}, Phase: v1beta1.PhasePending, Message: "Recovering from an interrupted run."}
	case r.Lease != nil:
		return Decision{
			Phase:   phaseOf(r.Lease.Kind, r.Lease.Destroy),
			Message: awaiting(r.Lease),
			Recheck: f.Now.Add(leasePoll),
		}
	}
	d := f.idle()
	if a := f.stateAction(); a != nil && (d.Step == nil || d.Step.Verb != Release) {
		d.Step = &Step{Verb: Act, Action: a}
	}
	return d
}

func awaiting(l *record.Lease) string {
	if !l.InJob() {
		return fmt.Sprintf("Waiting for the run on %s to end, or for its lease to run out.", l.Host)
	}
	owner := "with no shard"
	if l.Shard != "" {
		owner = "of shard " + l.Shard
	}
	return fmt.Sprintf("Waiting for the apply in Job %s. Only the provider %s can take its result, so keep that running.", l.Job, owner)
}

// idle decides for a Workspace that has no run.
func (f *Facts) idle() Decision {
	r := f.Record
	switch {
	case f.Paused:
		return Decision{Phase: v1beta1.PhasePending, Message: "Paused."}
	case f.Deleting && (!f.Rules.MayDelete || !NeedsDestroy(r) && !f.Unreadable):
		return Decision{Step: &Step{Verb: Release}, Phase: v1beta1.PhaseDestroying}
	case f.Blocked != "":
		return Decision{Phase: v1beta1.PhaseBlocked, Message: f.Blocked}
	case f.Foreign != "":
		return Decision{Phase: v1beta1.PhaseBlocked, Message: f.Foreign}
	case f.Inputs == nil:
		return f.waiting()
	}

	step := f.planDue()
	if step == nil || step.Quiet {
		// A quiet plan shows the status as it is. It also goes ahead of an apply,
		// which might otherwise use a revoked key or an outdated commit.
		d := f.resting()
		if step != nil && f.Waiting == "" && (d.Step == nil || !step.Routine()) {
			d.Step = step
		}
		return d
	}
	if f.Waiting != "" {
		return f.waiting()
	}
	return Decision{Step: step, Phase: v1beta1.PhasePending, Message: "A plan is queued."}
}

func (f *Facts) waiting() Decision {
	return Decision{Phase: v1beta1.PhasePending, Message: f.Waiting}
}

// NeedsDestroy reports whether deleting the Workspace has anything to destroy.
// State that it has only looked at is not its to destroy.
func NeedsDestroy(r *record.Record) bool {
	return r.Snapshot != nil && !Empty(r)
}

// Empty reports whether the record knows of no resource, nor has any doubt.
func Empty(r *record.Record) bool {
	return r.State.Summary.Resources == 0 && r.Journal == nil && r.State.Unpushed == 0
}

// planDue returns the plan that is due, if one is.
func (f *Facts) planDue() *Step {
	r := f.Record
	step := &Step{Verb: Plan, Destroy: f.Deleting, Action: f.planAction()}
	switch {
	case f.Deleting && !r.LastPlanned.Destroy:
		step.Trigger = TriggerDeletion
	case r.LastPlanned.Inputs.Desired != f.Digests.Desired || r.LastPlanned.Destroy != f.Deleting:
		step.Trigger = TriggerInputs
	case f.Request != "" && f.Request != r.LastPlanned.Request:
		step.Trigger = TriggerRequest
	case step.Action != nil && step.Action.UID != r.LastPlanned.Replace, step.Action == nil && r.LastPlanned.Replace != "":
		step.Trigger = TriggerAction
	case r.Replan != "":
		step.Trigger = r.Replan
	case r.Failure != nil && r.Failure.Class == run.Refused && r.Failure.Grants != run.Digest(f.Grants):
		step.Trigger = TriggerGrants
	case r.LastPlanned.Inputs.Access != f.Digests.Access:
		step.Trigger, step.Quiet = TriggerCredentials, true
	case f.sourceMoved():
		step.Trigger, step.Quiet = TriggerSource, true
	case !reached(f.Now, f.nextPlan()):
		return nil
	case r.Failure != nil:
		step.Trigger = TriggerRetry
	default:
		step.Trigger, step.Quiet = TriggerCheck, true
	}
	step.Quiet = step.Quiet && r.Failure == nil
	return step
}

func reached(now, t time.Time) bool { return !t.IsZero() && !now.Before(t) }

func (f *Facts) sourceMoved() bool {
	if f.Revision == "" {
		return false
	}
	if len(f.Activity.Revisions) > 0 {
		return !slices.Contains(f.Activity.Revisions, f.Revision)
	}
	return f.Record.Code == nil || f.Record.Code.Version() != f.Revision
}

// nextPlan returns the time of the next retry or check, or zero for never.
func (f *Facts) nextPlan() time.Time {
	failure := f.Record.Failure
	switch {
	case failure != nil:
		return failure.Time.Add(min(firstBackoff<<min(failure.Count-1, 10), maxBackoff))
	case f.Rules.Drift == v1beta1.DriftIgnore && f.Record.Plan == nil:
		return time.Time{}
	case f.Rules.Schedule != nil:
		return f.Rules.Schedule.Next(f.Activity.LastCheck)
	}
	return f.Activity.LastCheck.Add(time.Duration(float64(f.Rules.Poll) * (1 + f.Activity.Jitter)))
}

// resting decides for a Workspace whose last plan stands.
func (f *Facts) resting() Decision {
	r := f.Record
	d := Decision{Phase: v1beta1.PhaseReady}
	switch {
	case r.Failure != nil && r.Failure.Class == run.Failed:
		d = Decision{Phase: v1beta1.PhaseFailed, Message: r.Failure.Message}
	case r.Failure != nil:
		d = Decision{Phase: v1beta1.PhaseBlocked, Message: r.Failure.Message}
	case f.Withdrawn != "":
		d = Decision{Phase: v1beta1.PhaseBlocked, Message: f.Withdrawn}
	case r.Plan != nil:
		d = f.gate(r.Plan)
	}
	if next := f.nextPlan(); next.After(f.Now) && (d.Recheck.IsZero() || next.Before(d.Recheck)) {
		d.Recheck = next
	}
	return d
}

// working describes a Workspace whose run is in this process.
func (f *Facts) working(s *Step) Decision {
	r := f.Record
	switch {
	case s.Verb == Apply:
		return Decision{Phase: phaseOf(run.KindApply, s.Destroy), Message: Progress(f.Activity.Progress), Plan: r.Plan}
	case s.Verb == Plan && !s.Quiet:
		d := Decision{Phase: v1beta1.PhasePlanning}
		if r.Failure != nil && s.Trigger == TriggerRetry {
			d.Message = "Trying again after: " + r.Failure.Message
		}
		return d
	}
	d := f.idle()
	d.Step, d.Recheck = nil, time.Time{}
	return d
}

// Progress puts an apply's into words.
func Progress(p run.Progress) string {
	if p.Total == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d changes made.", p.Done, p.Total)
}

// unwanted reports whether a running plan's result would be thrown away.
func (f *Facts) unwanted(s *Step) bool {
	return f.Paused || f.Inputs == nil || f.Foreign != "" || f.Deleting != s.Destroy || f.Deleting && !f.Rules.MayDelete ||
		f.Activity.Access != "" && f.Activity.Access != f.Digests.Access
}

func phaseOf(kind run.Kind, destroy bool) v1beta1.Phase {
	switch {
	case kind == run.KindPlan:
		return v1beta1.PhasePlanning
	case kind != run.KindApply:
		return v1beta1.PhasePending
	case destroy:
		return v1beta1.PhaseDestroying
	}
	return v1beta1.PhaseApplying
}

func (f *Facts) ready() bool {
	r := f.Record
	return !f.Deleting && f.Inputs != nil && settled(r, f.Digests) && (r.Failure == nil || !r.Failure.NewCode)
}

// settled reports whether the inputs have been applied, with the code last seen.
func settled(r *record.Record, inputs run.Digests) bool {
	return r.Applied != nil && r.Applied.Inputs == inputs.Desired && r.Code != nil && r.Applied.Code == r.Code.Identity
}

// join puts sentences together, any of which may be empty.
func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + " " + b
}
