package lifecycle

import (
	"slices"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// stateAction returns the oldest action that works on the state, if it can run. Somebody
// is waiting for one with a bundle, so that fails where another would wait for inputs.
func (f *Facts) stateAction() *Action {
	a := f.action(func(t v1beta1.ActionType) bool { return !Plans(t) })
	if a == nil || a.Refusal == "" && !a.Spec.Bundle && f.Inputs == nil && NeedsEngine(f.Record, a) {
		return nil
	}
	return a
}

// planAction returns the oldest action that shapes a plan.
func (f *Facts) planAction() *Action {
	if f.Deleting {
		return nil
	}
	return f.action(Plans)
}

// Plans reports whether an action shapes a plan, rather than works on the state.
func Plans(t v1beta1.ActionType) bool {
	return t == v1beta1.ActionReplace || t == v1beta1.ActionUpgrade
}

func (f *Facts) action(match func(v1beta1.ActionType) bool) *Action {
	for i, a := range f.Actions {
		if match(a.Spec.Type) && f.Record.Outcome(a.UID) == nil {
			return &f.Actions[i]
		}
	}
	return nil
}

// NeedsEngine reports whether a state action has to load the module. One that
// does not works even when the source or the inputs are broken.
func NeedsEngine(r *record.Record, a *Action) bool {
	switch {
	case a.Spec.Type == v1beta1.ActionImportState:
		return true
	case a.Spec.Type == v1beta1.ActionExportState && a.Spec.Version != 0:
		return false
	}
	return r.State.Current == 0
}

// CheckImport refuses to put a state over one that it does not continue. An equal
// serial passes: it is that of a state on its way to another backend, or edited by hand.
func CheckImport(incoming run.StateSummary, present ...run.StateSummary) error {
	for _, p := range present {
		switch {
		case p.Resources == 0:
		case p.Lineage != incoming.Lineage:
			return run.Blockedf(reason.ImportRefused, "The Workspace has a state of another lineage, with %s. Set force to replace it.", run.Resources(p.Resources))
		case p.Serial > incoming.Serial:
			return run.Blockedf(reason.ImportRefused, "The Workspace's state is newer: serial %d, against %d. Set force to replace it.", p.Serial, incoming.Serial)
		}
	}
	return nil
}

// Replaced records that a state was put in by hand. No earlier plan fits it.
func Replaced(r *record.Record, o *Order, found run.FoundState, state run.State, now time.Time) {
	var keeper string
	if v := r.Version(o.Action.Spec.Version); v != nil {
		keeper = v.OwningConfig
	} else {
		keeper = o.Inputs.Config.ID()
	}
	if r.State.OwningConfig != "" && r.State.OwningConfig != keeper {
		// The last apply's code must not get this state, nor the next one's its files.
		r.Snapshot, r.Files = nil, nil
	}
	r.State.OwningConfig = keeper
	found.State = state
	Found(r, found)
	if found.Location.Backend == "" {
		Stored(r, r.Lease.ID, state, now)
	}
	r.Epoch++
	r.Plan, r.Failure, r.Replan = nil, nil, TriggerAction
	r.State.Unpushed = 0
	unsettle(r)
}

// Acted records the end of a state action.
func Acted(r *record.Record, o *Order, message string, err error) {
	if err != nil {
		message = err.Error()
	} else if o.Action.Spec.Type == v1beta1.ActionForceUnlock && r.Failure != nil {
		r.Replan = TriggerAction
	}
	o.finishAction(r, err != nil, message)
}

// finishPlanAction ends an Upgrade, and a Replace with a wrong address.
func (o *Order) finishPlanAction(r *record.Record, changes []run.Change) {
	switch {
	case o.Action == nil:
	case o.Action.Spec.Type == v1beta1.ActionUpgrade && r.Plan == nil:
		o.finishAction(r, false, "Everything is at the newest version that its constraint allows.")
	case o.Action.Spec.Type == v1beta1.ActionUpgrade:
		o.finishAction(r, false, "Versions were resolved anew. Plan "+r.Plan.ID+" goes through the gate: "+r.Plan.Saved.Counts.String()+".")
	default:
		unknown := slices.DeleteFunc(slices.Clone(o.Action.Spec.Addresses), func(address string) bool {
			return slices.Contains(changes, run.Change{Address: address, Action: run.Replace}) ||
				slices.Contains(changes, run.Change{Address: address, Action: run.Create})
		})
		if len(unknown) == 0 {
			return
		}
		o.finishAction(r, true, "No resource in the state has these addresses, so nothing is replaced: "+run.Names(unknown)+
			". Give each instance in full, as in aws_instance.web[0].")
		if r.Plan != nil {
			r.Plan, r.Replan = nil, TriggerAction
		}
	}
}

func (o *Order) finishAction(r *record.Record, failed bool, message string) {
	if o.Action != nil {
		finishAction(r, o.Action.UID, failed, message)
	}
}

func finishAction(r *record.Record, uid string, failed bool, message string) {
	r.Actions = latest(r.Actions, record.ActionOutcome{UID: uid, Failed: failed, Message: message})
	if r.LastPlanned.Replace == uid {
		r.LastPlanned.Replace = ""
	}
}
