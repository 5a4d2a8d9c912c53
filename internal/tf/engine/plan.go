package engine

import (
	"maps"
	"reflect"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// An Analysis is what a saved plan would do.
type Analysis struct {
	Counts      run.Counts
	Destructive bool
	Changes     []run.Change

	// Journal lists the operations that the apply will report.
	Journal run.Journal

	// Undone are the addresses where the plan undoes a change made elsewhere.
	Undone []string

	// Digest covers the changes with their values.
	Digest string

	details []*tfjson.Change
}

// Analyse reads a plan. Reading a data source is no change.
func Analyse(plan *tfjson.Plan) *Analysis {
	a := &Analysis{}
	drift := map[string]*tfjson.Change{}
	for _, d := range plan.ResourceDrift {
		drift[d.Address] = d.Change
	}
	var counted []*tfjson.ResourceChange
	for _, rc := range plan.ResourceChanges {
		if rc.Mode == tfjson.ManagedResourceMode && rc.Change != nil && a.resource(rc) {
			counted = append(counted, rc)
			if undoes(rc.Change, drift[rc.Address]) {
				a.Undone = append(a.Undone, rc.Address)
			}
		}
	}
	outputs := map[string]*tfjson.Change{}
	for _, name := range slices.Sorted(maps.Keys(plan.OutputChanges)) {
		if c := plan.OutputChanges[name]; c != nil && actionOf(c.Actions) != "" {
			a.Counts.Other++
			a.add("output."+name, actionOf(c.Actions), c)
			outputs[name] = c
		}
	}
	a.Digest = run.Digest(struct {
		Resources []*tfjson.ResourceChange
		Outputs   map[string]*tfjson.Change
	}{steady(counted), outputs})
	return a
}

// steady drops what the engines list in no fixed order.
func steady(changes []*tfjson.ResourceChange) []*tfjson.ResourceChange {
	out := make([]*tfjson.ResourceChange, len(changes))
	for i, rc := range changes {
		out[i] = new(*rc)
		out[i].Change = new(*rc.Change)
		out[i].Change.ReplacePaths = nil
	}
	return out
}

// resource counts a resource's change, and reports whether there is one.
func (a *Analysis) resource(rc *tfjson.ResourceChange) bool {
	before := len(a.Changes)
	if rc.Change.Importing != nil {
		a.Counts.Other++
		a.add(rc.Address, run.Import, nil)
	}
	if rc.PreviousAddress != "" && rc.PreviousAddress != rc.Address {
		a.Counts.Other++
		a.add(rc.Address, run.Move, nil)
	}
	action := actionOf(rc.Change.Actions)
	if action == "" {
		return len(a.Changes) > before
	}
	if action == run.Create || action == run.Replace {
		a.Counts.Add++
	}
	if action == run.Delete || action == run.Replace {
		a.Counts.Destroy++
	}
	if action == run.Update {
		a.Counts.Change++
	}
	if action == run.Forget {
		a.Counts.Other++
	} else {
		a.Journal = append(a.Journal, run.JournalEntry{Address: rc.Address, Action: action, Stage: run.Planned})
	}
	a.Destructive = a.Destructive || action != run.Create && action != run.Update
	a.add(rc.Address, action, rc.Change)
	return true
}

func (a *Analysis) add(address string, action run.Action, detail *tfjson.Change) {
	a.Changes = append(a.Changes, run.Change{Address: address, Action: action})
	a.details = append(a.details, detail)
}

// actionOf returns "" for no change. What it does not know counts as a
// replacement, which every policy but Auto holds.
func actionOf(actions tfjson.Actions) run.Action {
	switch {
	case len(actions) == 0 || actions.NoOp() || actions.Read():
		return ""
	case actions.Create():
		return run.Create
	case actions.Update():
		return run.Update
	case actions.Delete():
		return run.Delete
	case actions.Forget():
		return run.Forget
	}
	return run.Replace
}

// undoes reports whether a change would overwrite drift. An attribute that has
// drifted and that the change leaves alone, or leaves to the provider, is not.
func undoes(change, drift *tfjson.Change) bool {
	if drift == nil || change.Actions.Delete() || change.Actions.Forget() {
		return false
	}
	if drift.Actions.Delete() {
		return true
	}
	was, is := leaves(drift.Before), leaves(drift.After)
	will, unknown := leaves(change.After), marks(change.AfterUnknown)
	for _, path := range slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is))) {
		if !reflect.DeepEqual(was[path], is[path]) && !reflect.DeepEqual(is[path], will[path]) && !unknown.covers(path) {
			return true
		}
	}
	return false
}

// Addresses returns those of the changes, each once.
func (a *Analysis) Addresses() []string {
	addresses := make([]string, len(a.Changes))
	for i, c := range a.Changes {
		addresses[i] = c.Address
	}
	return slices.Compact(addresses)
}
