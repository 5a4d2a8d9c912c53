package engine

import (
	"maps"
	"reflect"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// OutputPrefix starts the address of a change to an output.
const OutputPrefix = "output."

// An Analysis is what a saved plan would do.
type Analysis struct {
	Counts      run.Counts
	Destructive bool
	Changes     []run.Change

	// Journal lists the operations that the apply will report.
	Journal run.Journal

	// Undone lists the addresses at which the plan undoes a change made outside the engine.
	Undone []string

	// PiledUp lists the deposed objects of the resources that the plan replaces by creating first,
	// if a resource has two or more. Each failure of such a replacement leaves one more.
	PiledUp []string

	// Digest covers the changes with their values.
	Digest string

	// Plan is the plan that was analysed.
	Plan *tfjson.Plan

	details []*tfjson.Change
}

// Analyse reads a plan. Reading a data source does not count as a change.
func Analyse(plan *tfjson.Plan) *Analysis {
	a := &Analysis{Plan: plan}
	drift := map[string]*tfjson.Change{}
	for _, d := range plan.ResourceDrift {
		drift[d.Address] = d.Change
	}
	var counted []*tfjson.ResourceChange
	for _, rc := range plan.ResourceChanges {
		if rc.Mode == tfjson.ManagedResourceMode && rc.Change != nil && a.addResource(rc) {
			counted = append(counted, rc)
			if undoes(rc.Change, drift[rc.Address]) {
				a.Undone = append(a.Undone, rc.Address)
			}
		}
	}
	a.PiledUp = piledUp(counted)
	outputs := map[string]*tfjson.Change{}
	for _, name := range slices.Sorted(maps.Keys(plan.OutputChanges)) {
		c := plan.OutputChanges[name]
		if c != nil && actionOf(c.Actions) != "" {
			a.Counts.Other++
			a.add(OutputPrefix+name, actionOf(c.Actions), c)
			outputs[name] = c
		}
	}
	a.Digest = run.Digest(struct {
		Resources []*tfjson.ResourceChange
		Outputs   map[string]*tfjson.Change
	}{withoutReplacePaths(counted), outputs})
	return a
}

func piledUp(changes []*tfjson.ResourceChange) []string {
	deposed := map[string][]string{}
	for _, rc := range changes {
		if rc.DeposedKey != "" {
			deposed[rc.Address] = append(deposed[rc.Address], rc.Address+" (deposed object "+rc.DeposedKey+")")
		}
	}
	var objects []string
	for _, rc := range changes {
		if rc.Change.Actions.CreateBeforeDestroy() && len(deposed[rc.Address]) >= 2 {
			objects = append(objects, deposed[rc.Address]...)
		}
	}
	return objects
}

// withoutReplacePaths drops the one field that the engines list in no fixed order.
func withoutReplacePaths(changes []*tfjson.ResourceChange) []*tfjson.ResourceChange {
	out := make([]*tfjson.ResourceChange, len(changes))
	for i, rc := range changes {
		out[i] = new(*rc)
		out[i].Change = new(*rc.Change)
		out[i].Change.ReplacePaths = nil
	}
	return out
}

// addResource counts a resource's change, and reports whether the resource changes at all.
func (a *Analysis) addResource(rc *tfjson.ResourceChange) bool {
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

// actionOf returns "" for no change. An unknown action counts as a replacement, so that it
// needs approval under every policy but Auto.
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

// undoes reports whether a change would overwrite drift. A drifted attribute is not overwritten
// if the change leaves it alone, or leaves its value to the provider.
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

// Addresses returns each address that changes, once.
func (a *Analysis) Addresses() []string {
	addresses := make([]string, len(a.Changes))
	for i, c := range a.Changes {
		addresses[i] = c.Address
	}
	return slices.Compact(addresses)
}
