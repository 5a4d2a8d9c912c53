package view

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
)

// A Verdict says whether a wait is over. The values are ordered, so min caps the certainty.
type Verdict int

// The Workspace, its Runs and its claim are written one after the other, and a tenant sees only some of
// them. So what looks like the end may be the gap between two writes. The verdict is then Probably, and
// the caller should end the wait only if that verdict lasts.
const (
	NotYet Verdict = iota
	Probably
	Done
)

// Settled says whether nothing more will happen to the Workspace without a person.
func (v *View) Settled() Verdict {
	switch st := v.Status(); {
	case v.Gone:
		return Done
	case !v.CaughtUp():
		return NotYet
	case v.Workspace == nil:
		return v.settledWithoutWorkspace(st)
	case st.Paused && st.Reason == reason.Paused:
		return Done
	case st.Reason == reason.Cancelled && !v.PlanRequested():
		return Done
	case st.Phase != v1beta1.PhaseReady && st.Outcome() == OK:
		return NotYet
	case v.PlanRequested() && st.Phase != v1beta1.PhaseBlocked:
		return NotYet
	case v.PlanRequested(), Running(v.Runs.Last()):
		return Probably // Whatever blocks the Workspace may keep the requested plan from starting.
	}
	return Done
}

// settledWithoutWorkspace goes by the Runs and the claim. Runs alone do not tell a plan that needs an
// Approval from a plan whose apply is queued. If a claim is Pending and gives no reason, the wait goes on:
// ending it could report success for work that is still queued.
func (v *View) settledWithoutWorkspace(st Status) Verdict {
	switch last := v.Runs.Last(); {
	case Running(last), v.Approved && st.Phase == v1beta1.PhasePending && !st.Paused && st.Outcome() == OK:
		return NotYet
	case st.Phase == v1beta1.PhaseReady, st.From == FromRuns && (st.Paused || st.Phase == v1beta1.PhaseFailed):
		return Done
	case st.From == FromRuns && st.Outcome() == OK && st.Reason != "" && st.Reason != reason.Cancelled:
		return NotYet // The copied phase shows work, or a wait that ends without a person.
	case st.From == FromRuns:
		return Probably
	case st.Paused, st.Outcome() == PlanWaits, st.Phase == v1beta1.PhaseBlocked && RunFailed(last):
		return Done
	case st.Phase == v1beta1.PhaseBlocked:
		return Probably
	}
	return NotYet
}

// SettledAfterResume is Settled for a Workspace that was resumed after the view before was taken.
func (v *View) SettledAfterResume(before *View) Verdict {
	switch {
	case v.Gone, v.Workspace != nil:
	case v.Status().Paused:
		return NotYet // The claim still shows the pause.
	case v.Runs.LastNumber() == before.Runs.LastNumber():
		return min(v.Settled(), Probably) // A plan may be about to start.
	}
	return v.Settled()
}

// PauseTookEffect says whether the provider has seen a pause, so that no apply runs or is about to run.
func (v *View) PauseTookEffect() Verdict {
	switch st := v.Status(); {
	case v.Gone, v.Paused() && st.Reason == reason.Paused:
		return Done
	case v.Paused():
		return NotYet
	case v.Workspace != nil:
		return v.Settled() // Someone has resumed the Workspace again.
	case Running(v.Runs.Last()):
		return NotYet
	case st.Plan != nil && !st.Paused:
		return Probably // The plan's apply may have started, and have no Run yet.
	}
	return Done
}

// PlanMade says whether the next plan to approve is ready to show, or no such plan is coming.
func (v *View) PlanMade() Verdict {
	switch st := v.Status(); {
	case v.Gone, v.Paused():
		return Done
	case !v.CaughtUp(), st.Planning(), v.PlanRequested() && st.Phase != v1beta1.PhaseBlocked:
		return NotYet
	case v.PlanRequested(), v.PlanRunMissing(), st.Plan == nil && st.Phase == v1beta1.PhasePending:
		return Probably
	}
	return Done
}

// ApplyEnded says whether an approved plan has been applied, or never will be. The view before is from
// before the Approval was created.
func (v *View) ApplyEnded(planID string, before *View) Verdict {
	apply, st := v.Runs.ApplyOf(planID), v.Status()
	stillPending := st.Plan != nil && st.Plan.ID == planID
	switch {
	case v.Gone:
		return Done
	case Running(apply):
		return NotYet
	case apply != nil && !RunFailed(apply) && st.Phase == v1beta1.PhaseDestroying:
		return Probably // The Workspace is about to disappear.
	case apply != nil && v.Workspace != nil && (!v.CaughtUp() || st.Phase == v1beta1.PhaseApplying || stillPending):
		return Probably // Wait for the status, so that the next command sees the new outputs.
	case apply != nil && st.From == FromRuns && (st.Phase == PhaseUnknown || st.Reason == reason.Applying || st.Reason == reason.ApplyQueued):
		return Probably // Likewise, wait for the phase that is copied to the Run.
	case apply != nil:
		return Done
	case v.Paused():
		return NotYet
	case stillPending && st.Reason == reason.ForbiddenByManagementPolicies:
		return v.Settled()
	case stillPending && st.Outcome() != Failed:
		return NotYet
	case st.Plan != nil && !stillPending && v.Runs.LastNumber() > before.Runs.LastNumber():
		return Done // A newer plan has replaced the approved plan.
	}
	return min(v.Settled(), Probably)
}

// ActionEnded says whether an action that leads to a plan has its result, or is stuck until a person
// steps in. The view before is from before the action was created.
func (v *View) ActionEnded(a *v1beta1.WorkspaceAction, before *View) Verdict {
	st, last, why := v.Status(), v.Runs.Last(), pendingReason(a)
	switch {
	case v.Gone, a.Status.Result == v1beta1.ActionFailed, a.Status.Result == v1beta1.ActionSucceeded:
		return Done
	case a.Status.Result == "", Running(last), !v.CaughtUp():
		return NotYet
	case st.Reason == reason.Paused, why == reason.Paused:
		return Probably
	case v.OnlyRuns() && endsByItself(why):
		return NotYet
	case v.OnlyRuns():
		return Probably // The phase on a Run may be from before the action.
	case st.Outcome() == OK:
		return NotYet
	case a.Spec.Type == v1beta1.ActionReplan && st.Phase != v1beta1.PhaseBlocked:
		return NotYet // This phase is from before the requested plan.
	case st.From == FromRuns, v.Runs.LastNumber() == before.Runs.LastNumber():
		return Probably
	case st.Outcome() == PlanWaits && (st.Plan == nil || PlanID(last) != st.Plan.ID):
		return Probably // The status still names an earlier plan.
	}
	return Done
}

// ExplainsPendingAction reports whether the status shows why an action is still pending. Runs from before
// the action show nothing about it.
func (v *View) ExplainsPendingAction(before *View) bool {
	st := v.Status()
	return !v.Gone && st.Outcome() != OK && (st.From != FromRuns || v.Runs.LastNumber() > before.Runs.LastNumber())
}

// pendingReason returns the reason of an action's Ready condition.
func pendingReason(a *v1beta1.WorkspaceAction) reason.Reason {
	if a.Status.Conditions == nil {
		return ""
	}
	status := xpv2.ConditionedStatus{Conditions: *a.Status.Conditions}
	return reason.Reason(status.GetCondition(xpv2.TypeReady).Reason)
}

// endsByItself reports whether a reason names work or a wait that ends without a person.
func endsByItself(why reason.Reason) bool {
	switch why {
	case reason.Queued, reason.Planning, reason.ApplyQueued, reason.Applying, reason.Destroying, reason.Releasing,
		reason.WaitingForDependency, reason.WaitingForDependents, reason.WaitingForArtifact, reason.WaitingForFinalizers,
		reason.WaitingForOtherRun, reason.WaitingForJob, reason.WaitingForStore, reason.OutsideApplyWindow:
		return true
	default:
		return false
	}
}
