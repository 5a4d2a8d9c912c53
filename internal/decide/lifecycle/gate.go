package lifecycle

import (
	"fmt"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/record"
)

// freshFor is the age above which a plan is made once more before it is applied.
// It holds what its data sources returned, such as tokens that expire. If nothing
// else has changed, neither has its id. refreshedFor is longer, so that a long
// queue cannot keep a plan from ever being applied.
const (
	freshFor     = 10 * time.Minute
	refreshedFor = time.Hour
)

// gate is the one place that lets a plan be applied.
func (f *Facts) gate(p *record.Plan) Decision {
	held := func(phase v1beta1.Phase, why string) Decision {
		if p.Drift && phase != v1beta1.PhasePending {
			phase = v1beta1.PhaseDrifted
		}
		return Decision{Phase: phase, Message: join(p.Saved.Counts.String()+".", why), Plan: p}
	}

	if !f.mayApply() {
		d := held(v1beta1.PhasePending, "The management policies do not allow it to be applied.")
		if p.Drift {
			d.Phase = v1beta1.PhaseDrifted
		}
		return d
	}
	if why, needed := f.needsApproval(p); needed && !f.Approved {
		return held(v1beta1.PhaseAwaitingApproval, join(why, "Approve with: "+f.approveCommand(p)))
	}
	if f.Waiting != "" {
		return held(v1beta1.PhasePending, f.Waiting)
	}
	if opens, open := NextWindow(f.Rules.Windows, f.Now); !open && !p.Saved.Counts.Empty() {
		d := held(v1beta1.PhasePending, "It waits for the apply window that opens at "+opens.UTC().Format(time.RFC3339)+".")
		d.Recheck = opens
		return d
	}
	d := held(v1beta1.PhasePending, "The apply is queued.")
	d.Step = &Step{Verb: Apply, Trigger: p.Trigger, Destroy: f.Deleting}
	if f.Now.Sub(p.Made) > freshFor && f.Now.Sub(p.Refreshed) > refreshedFor {
		d.Step = &Step{Verb: Plan, Trigger: TriggerRefresh, Destroy: f.Deleting, Quiet: true, Action: f.planAction()}
	}
	return d
}

func (f *Facts) approveCommand(p *record.Plan) string {
	target := f.Name + " -n " + f.Tenant.Namespace
	if f.Tenant.Namespace == "" {
		target = "workspace.iac.crossplane.io/" + f.Name
	}
	return "kubectl iac approve " + target + " --plan " + p.ID
}

func (f *Facts) mayApply() bool {
	switch {
	case f.Deleting:
		return f.Rules.MayDelete
	case f.Record.State.Exists:
		return f.Rules.MayUpdate
	}
	return f.Rules.MayCreate
}

// needsApproval also says why, unless the policy makes that plain.
func (f *Facts) needsApproval(p *record.Plan) (why string, needed bool) {
	switch {
	case p.Lost != "":
		return "An interrupted apply made these, or may have, but they are not in the state: " + p.Lost +
			". Import or delete them first, or they will be left behind.", true
	case p.Saved.Counts.Empty():
		return "", false
	case p.PerpetualDiff:
		return fmt.Sprintf("The same diff came back after %d applies, so it is no longer applied by itself: %s. Fix the module, or use ignore_changes.",
			maxRepeats, p.Saved.Addresses), true
	case f.Rules.Drift == v1beta1.DriftReport && p.Drift:
		return "Drift is reported, not repaired: " + p.Saved.Addresses + ".", true
	case f.Rules.Drift == v1beta1.DriftReport && p.Saved.Drifted != "" && !f.Deleting:
		return "It would undo drift in " + p.Saved.Drifted + ".", true
	case f.Rules.Approval == v1beta1.ApprovalNonDestructive:
		return "It deletes, replaces or forgets resources.", p.Saved.Destructive
	}
	return "", f.Rules.Approval == v1beta1.ApprovalManual
}

// Stricter returns the stricter of two approval policies. Unset means Auto.
func Stricter(a, b v1beta1.ApprovalPolicy) v1beta1.ApprovalPolicy {
	for _, p := range []v1beta1.ApprovalPolicy{v1beta1.ApprovalManual, v1beta1.ApprovalNonDestructive} {
		if a == p || b == p {
			return p
		}
	}
	return v1beta1.ApprovalAuto
}
