package view

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
)

func TestTheExitCodeOfEachReason(t *testing.T) {
	type reasons = []reason.Reason
	gated := reasons{
		reason.ApprovalRequired, reason.DestructiveChanges, reason.DriftReported, reason.WouldUndoDrift, reason.NeverSettles, reason.ResourcesMissingFromState,
	}
	for _, c := range []struct {
		phase   v1beta1.Phase
		reasons reasons

		// The exit codes before and after the pending plan gets an Approval.
		want, onceApproved Outcome
	}{
		{v1beta1.PhaseReady, reasons{reason.UpToDate}, 0, 0},
		{v1beta1.PhasePlanning, reasons{reason.Planning}, 0, 0},
		{v1beta1.PhaseApplying, reasons{reason.Applying, reason.WaitingForJob}, 0, 0},
		{v1beta1.PhaseDestroying, reasons{reason.Destroying, reason.Releasing}, 0, 0},
		{v1beta1.PhasePending, reasons{
			"", reason.Queued, reason.ApplyQueued, reason.Paused, reason.OutsideApplyWindow, reason.WaitingForDependency,
			reason.WaitingForDependents, reason.WaitingForArtifact, reason.WaitingForFinalizers, reason.WaitingForOtherRun, reason.WaitingForStore,
		}, 0, 0},
		{v1beta1.PhasePending, reasons{reason.ForbiddenByManagementPolicies}, 2, 2},
		{v1beta1.PhaseDrifted, reasons{reason.ForbiddenByManagementPolicies}, 2, 2},
		{v1beta1.PhaseAwaitingApproval, append(reasons{""}, gated...), 2, 0},
		{v1beta1.PhaseDrifted, append(reasons{""}, gated...), 2, 0},
		{v1beta1.PhaseFailed, reasons{
			"", reason.PlanFailed, reason.ApplyFailed, reason.DestroyPlanFailed, reason.DestroyFailed, reason.SourceUnavailable,
			reason.SecretManagerUnavailable, reason.JobFailed, reason.InternalError,
		}, 1, 1},
		{v1beta1.PhaseBlocked, reasons{
			"", reason.InvalidSpec, reason.ReferenceNotFound, reason.DestroyPrevented, reason.ModuleNotAllowed, reason.StateLocked, "AReasonFromANewerProvider",
		}, 1, 1},
	} {
		for _, why := range c.reasons {
			claim := ofClaim(t, fmt.Sprintf("phase: %s, reason: %q, planID: %s", c.phase, why, somePlan), planRun)
			for _, v := range []*View{ofWorkspace(c.phase, why, nil, planRun), claim} {
				st := v.Status()
				if after := approved(v).Status(); st.Outcome() != c.want || after.Outcome() != c.onceApproved || st.Reason != why {
					t.Errorf("%s, %q from %s: got %d, then %d, and reason %q; want %d, then %d", c.phase, why, st.From, st.Outcome(), after.Outcome(), st.Reason, c.want, c.onceApproved)
				}
			}
		}
	}
}

func TestWhatATenantSees(t *testing.T) {
	several := ofClaim(t, "phase: Blocked", applyRun)
	several.OnlyWorkspace = false
	for name, c := range map[string]struct {
		view *View
		want string // The source, the phase and the reason.
	}{
		"an apply that succeeded means Ready":        {ofClaim(t, "", applyRun), "Runs Ready UpToDate"},
		"a failed Run means Failed":                  {ofClaim(t, "", runOf(v1beta1.RunApply, v1beta1.RunFailed)), "Runs Failed "},
		"a pending plan awaits approval":             {ofClaim(t, "", planRun), "Runs AwaitingApproval "},
		"an approved plan is queued":                 {approved(ofClaim(t, "", planRun)), "Runs Pending ApplyQueued"},
		"the claim shows a block":                    {ofClaim(t, "phase: Blocked, reason: StateLocked", applyRun), "Claim Blocked StateLocked"},
		"the claim shows a pause":                    {ofClaim(t, "phase: Pending, reason: Paused", applyRun), "Claim Paused Paused"},
		"a message alone does not show a pause":      {ofClaim(t, "phase: Pending, message: Paused.", applyRun), "Claim Pending "},
		"a running Run beats the claim":              {ofClaim(t, "phase: Blocked", runOf(v1beta1.RunPlan, v1beta1.RunRunning)), "Runs Planning "},
		"a claim that names another plan is ignored": {ofClaim(t, "phase: Drifted, planID: p1", planRun), "Runs AwaitingApproval "},
		"a claim with several Workspaces is ignored": {several, "Runs Ready UpToDate"},
	} {
		st := c.view.Status()
		if got := fmt.Sprint(st.From, " ", st.PhaseName(), " ", st.Reason); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARunThatSucceededDoesNotProveThatTheWorkspaceIsReady(t *testing.T) {
	for name, c := range map[string]struct {
		claim   string
		last    v1beta1.Run
		phase   string
		outcome Outcome
		settled Verdict
	}{
		"no phase is copied":      {"", showing(applyRun, "", ""), "Unknown", Failed, Probably},
		"only the claim knows":    {"phase: Ready", showing(applyRun, "", ""), "Ready", OK, Done},
		"it is Ready":             {"", applyRun, "Ready", OK, Done},
		"it is Blocked":           {"", showing(applyRun, v1beta1.PhaseBlocked, reason.InvalidSpec), "Blocked", Failed, Probably},
		"the claim lags":          {"phase: Ready", showing(applyRun, v1beta1.PhaseBlocked, reason.InvalidSpec), "Blocked", Failed, Probably},
		"its plan is Blocked":     {"", showing(planRun, v1beta1.PhaseBlocked, reason.ModuleNotAllowed), "Blocked", Failed, Probably},
		"the claim has no reason": {"phase: Pending", showing(applyRun, v1beta1.PhasePending, reason.Paused), "Paused", OK, Done},
		"its plan is forbidden":   {"phase: Pending, planID: " + somePlan, showing(planRun, v1beta1.PhasePending, reason.ForbiddenByManagementPolicies), "Pending", PlanWaits, Done},
		"its window is closed":    {"", showing(planRun, v1beta1.PhasePending, reason.OutsideApplyWindow), "Pending", OK, NotYet},
		"it is paused":            {"", showing(applyRun, v1beta1.PhasePending, reason.Paused), "Paused", OK, Done},
		"its next plan is held":   {"", showing(applyRun, v1beta1.PhasePending, reason.WaitingForDependency), "Pending", OK, NotYet},
	} {
		v := ofClaim(t, c.claim, c.last)
		if st := v.Status(); st.PhaseName() != c.phase || st.Outcome() != c.outcome || v.Settled() != c.settled {
			t.Errorf("%s: got %s, code %d and verdict %d; want %s, %d and %d", name, st.PhaseName(), st.Outcome(), v.Settled(), c.phase, c.outcome, c.settled)
		}
	}
}

func TestAPausedWorkspaceSaysSoOnce(t *testing.T) {
	got := ofClaim(t, "phase: Pending, reason: Paused, message: Paused. Some doubt.", applyRun).Summary()
	if diff := cmp.Diff("The Workspace is Paused. Some doubt.", got); diff != "" {
		t.Error(diff)
	}
}

func TestWhyAPlanWaitsLeavesOutWhatApproveShowsItself(t *testing.T) {
	const command = " Approve with: kubectl iac approve workspace.iac.crossplane.io/db --plan " + somePlan
	for rest, want := range map[string]string{
		command[1:]: "",
		"It would undo drift in a.b. Fix it." + command:    "It would undo drift in a.b. Fix it.",
		"It deletes resources." + command + " Some doubt.": "It deletes resources.",
		"The policies forbid it.":                          "The policies forbid it.",
	} {
		st := Status{Plan: planRun.Status.Plan, Message: Counts(planRun.Status.Plan) + ". " + rest}
		if got := st.WhyPlanWaits(); got != want {
			t.Errorf("%q: got %q, want %q", st.Message, got, want)
		}
	}
}
