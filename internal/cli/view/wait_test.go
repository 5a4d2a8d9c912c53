package view

import (
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
)

func TestWhenAWaitIsOver(t *testing.T) {
	var (
		settled, planMade, pause = (*View).Settled, (*View).PlanMade, (*View).PauseTookEffect

		resume    = func(v *View) Verdict { return v.SettledAfterResume(v) }
		approve   = func(v *View) Verdict { return approved(v).ApplyEnded(somePlan, v) }
		afterEdit = func(v *View) Verdict {
			v.Claim = ofClaim(t, "observedGeneration: 1", applyRun).Claim
			return v.Settled()
		}
	)
	const (
		pending, awaiting = v1beta1.PhasePending, v1beta1.PhaseAwaitingApproval
		forbidden         = reason.ForbiddenByManagementPolicies
		forbiddenClaim    = "phase: Pending, reason: ForbiddenByManagementPolicies, planID: " + somePlan
	)
	for name, c := range map[string]struct {
		judge func(*View) Verdict
		view  *View
		want  Verdict
	}{
		"a tenant waits for an edit of the claim":          {settled, ofClaim(t, "conditions: [{type: Synced, observedGeneration: 1}]", applyRun), NotYet},
		"an administrator waits for an edit of the claim":  {afterEdit, ofWorkspace(v1beta1.PhaseReady, reason.UpToDate, nil, applyRun), NotYet},
		"an edit that Crossplane has seen ends the wait":   {settled, ofClaim(t, "conditions: [{type: Synced, observedGeneration: 2}]", applyRun), Done},
		"a claim that records no generation ends the wait": {settled, ofClaim(t, "conditions: [{type: Synced}]", applyRun), Done},

		"a forbidden plan ends the wait":             {settled, ofWorkspace(pending, forbidden, nil, planRun), Done},
		"a claim's forbidden plan ends the wait":     {settled, ofClaim(t, forbiddenClaim, planRun), Done},
		"approving a forbidden plan does not hang":   {approve, ofClaim(t, forbiddenClaim, planRun), Done},
		"approving a forbidden repair does not hang": {approve, ofWorkspace(v1beta1.PhaseDrifted, forbidden, nil, planRun), Done},
		"the wait goes on until the apply window":    {settled, ofWorkspace(pending, reason.OutsideApplyWindow, nil, planRun), NotYet},

		"without a reason, a plan that awaits approval ends the wait": {settled, ofClaim(t, "phase: AwaitingApproval, planID: "+somePlan, planRun), Done},
		"without a reason, approve waits for the apply":               {approve, ofClaim(t, "phase: AwaitingApproval, planID: "+somePlan, planRun), NotYet},
		"without a reason, Pending never counts as the end":           {settled, ofClaim(t, "phase: Pending, message: Paused.", applyRun), NotYet},

		"a pause waits for the provider to see it":       {pause, ofWorkspace(pending, reason.ApplyQueued, paused, planRun), NotYet},
		"a pause ends when the reason is Paused":         {pause, ofWorkspace(pending, reason.Paused, paused, planRun), Done},
		"a tenant's pause allows for an apply":           {pause, ofClaim(t, "", planRun), Probably},
		"a tenant's pause ends when the claim is Paused": {pause, ofClaim(t, "phase: Pending, reason: Paused", planRun), Done},
		"a resume does not end at the old pause":         {resume, ofClaim(t, "phase: Pending, reason: Paused", applyRun), NotYet},

		"approve takes the plan that waits":             {planMade, ofWorkspace(awaiting, reason.ApprovalRequired, nil, planRun), Done},
		"approve waits for a requested plan":            {planMade, ofWorkspace(awaiting, reason.ApprovalRequired, requested, planRun), NotYet},
		"approve gives up on a request that is blocked": {planMade, ofWorkspace(v1beta1.PhaseBlocked, reason.InvalidSpec, requested, applyRun), Probably},
		"approve waits for a plan in the queue":         {planMade, ofWorkspace(pending, reason.Queued, nil, applyRun), NotYet},
		"approve waits for an edit of the claim":        {planMade, ofClaim(t, "observedGeneration: 1", planRun), NotYet},
	} {
		if got := c.judge(c.view); got != c.want {
			t.Errorf("%s: got verdict %d, want %d", name, got, c.want)
		}
	}
}

func TestWhenAPendingActionIsStuck(t *testing.T) {
	const replace, replan = v1beta1.ActionReplace, v1beta1.ActionReplan
	awaiting := ofWorkspace(v1beta1.PhaseAwaitingApproval, reason.ApprovalRequired, nil, planRun)
	for name, c := range map[string]struct {
		action v1beta1.ActionType
		why    reason.Reason // The reason of the action's Ready condition.
		view   *View
		newRun bool

		want      Verdict
		explained bool
	}{
		"its own plan awaits approval":       {action: replace, view: awaiting, newRun: true, want: Done, explained: true},
		"an earlier plan awaits approval":    {action: replace, view: awaiting, want: Probably, explained: true},
		"a replan outlasts the earlier plan": {action: replan, view: awaiting, want: NotYet, explained: true},
		"the Workspace is Blocked":           {action: replan, view: ofClaim(t, "phase: Blocked", applyRun), want: Probably, explained: true},
		"the Workspace is paused":            {action: replace, view: ofClaim(t, "phase: Pending, reason: Paused", applyRun), want: Probably},
		"its plan is queued":                 {action: replace, view: ofClaim(t, "phase: Pending, reason: Queued", applyRun), want: NotYet},
		"only Runs show that its plan waits": {action: replace, view: ofClaim(t, "", planRun), newRun: true, want: Probably, explained: true},
		"earlier Runs explain nothing":       {action: replace, view: ofClaim(t, "", planRun), want: Probably},
		"only the action shows the pause":    {action: replace, why: reason.Paused, view: ofClaim(t, "", applyRun), want: Probably},
		"only the action shows the queue":    {action: replan, why: reason.Queued, view: ofClaim(t, "", applyRun), want: NotYet},
	} {
		a := &v1beta1.WorkspaceAction{}
		a.Spec.Type, a.Status.Result, a.Status.Conditions = c.action, v1beta1.ActionPending, a.Status.Conditions.Working(string(c.why))
		before := c.view
		if c.newRun {
			before = &View{}
		}
		if got, explained := c.view.ActionEnded(a, before), c.view.ExplainsPendingAction(before); got != c.want || explained != c.explained {
			t.Errorf("%s: got verdict %d and explained %t, want %d and %t", name, got, explained, c.want, c.explained)
		}
	}
}
