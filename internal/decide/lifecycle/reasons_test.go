package lifecycle

import (
	"testing"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// TestEachDecisionHasItsReason has one row for each reason that Decide itself chooses.
func TestEachDecisionHasItsReason(t *testing.T) {
	withPlan := func(plan record.Plan, edit func(*Facts)) func(*Facts) {
		return func(f *Facts) {
			plan.Made, plan.Saved.Counts.Change = f.Now, 1
			f.Record.Plan = &plan
			edit(f)
		}
	}
	nothing := func(*Facts) {}
	reportDrift := func(f *Facts) { f.Rules.Drift = v1beta1.DriftReport }
	for want, edit := range map[reason.Reason]func(*Facts){
		reason.UpToDate:   nothing,
		reason.Queued:     func(f *Facts) { f.Request = "now" },
		reason.Planning:   func(f *Facts) { f.Activity.Running = &Step{Verb: Plan} },
		reason.Applying:   func(f *Facts) { f.Activity.Running = &Step{Verb: Apply} },
		reason.Destroying: func(f *Facts) { f.Activity.Running = &Step{Verb: Apply, Destroy: true} },
		reason.Releasing:  func(f *Facts) { f.Deleting, f.Rules.MayDelete = true, false },
		reason.Paused:     func(f *Facts) { f.Paused = true },

		reason.WaitingForOtherRun:   func(f *Facts) { f.Record.Lease = &record.Lease{Kind: run.KindApply} },
		reason.WaitingForFinalizers: func(f *Facts) { f.Deleting, f.OtherFinalizers = true, []string{"backup"} },
		reason.WaitingForDependency: withPlan(record.Plan{}, func(f *Facts) { f.Waiting = waitingForNetwork }),
		reason.WaitingForJob: func(f *Facts) {
			f.Activity.Running, f.Activity.JobWait = &Step{Verb: Plan}, &Obstacle{reason.WaitingForJob, "Over quota."}
		},

		reason.ApplyQueued:                   withPlan(record.Plan{}, nothing),
		reason.OutsideApplyWindow:            withPlan(record.Plan{}, func(f *Facts) { f.Rules.Windows = []Window{window(t, "0 13 * * *", "", time.Hour)} }),
		reason.ForbiddenByManagementPolicies: withPlan(record.Plan{}, func(f *Facts) { f.Rules.MayUpdate = false }),
		reason.ApprovalRequired:              withPlan(record.Plan{}, func(f *Facts) { f.Rules.Approval = v1beta1.ApprovalManual }),
		reason.DestructiveChanges:            withPlan(record.Plan{Saved: run.Plan{Destructive: true}}, func(f *Facts) { f.Rules.Approval = v1beta1.ApprovalNonDestructive }),
		reason.DriftReported:                 withPlan(record.Plan{Drift: true}, reportDrift),
		reason.WouldUndoDrift:                withPlan(record.Plan{Saved: run.Plan{Drifted: "thing.a"}}, reportDrift),
		reason.ReplacementsPileUp:            withPlan(record.Plan{Saved: run.Plan{PiledUp: "thing.a"}}, nothing),
		reason.WorkDirChanged:                withPlan(record.Plan{}, func(f *Facts) { f.Record.Snapshot.Code.Folder, f.Record.Code.Folder = "/old", "/new" }),
		reason.StoreFull:                     withPlan(record.Plan{}, func(f *Facts) { f.StoreFull = &Obstacle{Reason: reason.StoreFull} }),
		reason.NeverSettles:                  withPlan(record.Plan{Drift: true, PerpetualDiff: true}, nothing),
		reason.ResourcesMissingFromState:     withPlan(record.Plan{Lost: "thing.a"}, nothing),

		reason.RunFailed:  func(f *Facts) { f.Record.Failure = &record.Failure{Count: 1, Time: f.Now} },
		reason.RunBlocked: func(f *Facts) { f.Record.Failure = &record.Failure{Count: 1, Time: f.Now, Class: run.Blocked} },
	} {
		f := atRest(t).facts()
		edit(&f)
		if got := Decide(f).Reason; got != want {
			t.Errorf("got the reason %q, want %s", got, want)
		}
	}
}

func TestAFailureIsNamedAfterItsRun(t *testing.T) {
	for fault, want := range map[fault]reason.Reason{planFails: reason.PlanFailed, operationFails: reason.ApplyFailed} {
		m := newModel(t)
		m.fault = fault
		m.rest()
		if got := m.status().Reason; got != want {
			t.Errorf("when %s, the reason is %q, want %s", fault, got, want)
		}
	}
}
