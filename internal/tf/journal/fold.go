package journal

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// Folded is the result of a fold.
type Folded struct {
	// State is the new state file, with the next serial. It is nil if the state lacked nothing.
	State []byte

	// Unsettled lists the objects that were made, or may have been, and that the state lacks even now.
	Unsettled run.Journal
}

// Fold adds to a decrypted state file what the apply did. The state may be the one that the apply
// began with, or one that already has some or all of the changes. No content is an empty state.
func (h *History) Fold(content []byte) (Folded, error) {
	state, err := parseState(content)
	if err != nil {
		return Folded{}, err
	}
	var serial int64
	_ = json.Unmarshal(state.top["serial"], &serial) // An empty state has none.
	lineage, planned := state.top.text("lineage"), h.plan.State
	f := h.newFold(state)
	// A backend makes up a lineage for a workspace that has no state.
	f.untouched = lineage == planned.Lineage && serial == planned.Serial || planned.Lineage == "" && len(state.slots) == 0
	// Someone may have put another state in the place of the apply's state.
	f.foreign = planned.Lineage != "" && lineage != planned.Lineage && len(state.slots) > 0
	before := state.objects()
	f.run()
	// An object that had vanished and was made again may be just as the state already has it.
	if !f.changed || maps.EqualFunc(before, state.objects(), sameObject) {
		return Folded{Unsettled: f.unsettled}, nil
	}
	state.top["lineage"], state.top["serial"] = encode(cmp.Or(lineage, planned.Lineage, newLineage())), encode(max(serial, planned.Serial)+1)
	return Folded{State: state.render(), Unsettled: f.unsettled}, nil
}

// newLineage returns a random UUID, as the engines do.
func newLineage() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// A fold is one call of Fold.
type fold struct {
	*History

	state *stateFile

	// untouched means that the state is the one that the plan was made from, and foreign that it
	// is of another lineage.
	untouched, foreign bool

	changed   bool
	unsettled run.Journal

	// earlierDeposed holds the address and the key of each object that an earlier apply has deposed.
	earlierDeposed map[[2]string]bool

	// These are worked out when they are first needed.
	dependencies map[string][]string
	createFirst  map[string]bool
}

func (h *History) newFold(state *stateFile) *fold {
	return &fold{History: h.clone(), state: state, dependencies: map[string][]string{}, earlierDeposed: map[[2]string]bool{}}
}

func (f *fold) run() {
	for _, op := range f.plan.Operations {
		f.earlierDeposed[[2]string{op.address(), op.Deposed}] = op.Deposed != ""
	}
	began := len(f.calls) > 0 || slices.ContainsFunc(f.plan.Groups, func(g group) bool { return !f.proxied[g.Provider] })
	if began && !f.foreign {
		f.arrive()
		f.dropVanished()
	}
	f.placeUnmatched()
	f.answerBuiltins()
	// Creates come first, because a create may depose the object that a delete then removes.
	for _, action := range []run.Action{run.Create, run.Update, run.Delete} {
		for i := range f.outcomes {
			switch {
			case f.plan.kindOf(i).Action != action:
			case action == run.Create:
				f.create(i)
			case f.foreign:
			case action == run.Update && f.plan.Operations[i].Builtin != nil:
				f.updateBuiltin(i)
			case action == run.Update:
				f.update(i)
			default:
				f.delete(i)
			}
		}
	}
	for _, d := range f.doubts() {
		if d.operation < 0 || !f.holdsNewObject(d.operation) {
			f.report(d)
		}
	}
}

// arrive makes the plan's moves and imports. Any state that the engine has written has them all.
func (f *fold) arrive() {
	// In a later state, an address that the plan moves away from may hold another object by now.
	reused := map[string]bool{}
	for _, a := range f.plan.Arrivals {
		reused[a.address()] = true
	}
	for _, op := range f.plan.Operations {
		reused[op.address()] = true
	}
	// All objects leave before any arrives, because one may move to where another was.
	moving := make([]*slot, len(f.plan.Arrivals))
	for i, a := range f.plan.Arrivals {
		convertible := a.Object != nil || typeOf(a.From) == a.Type || f.replied(a.address())
		if convertible && (f.untouched || !reused[a.From] && f.state.slots[a.address()] == nil) {
			moving[i] = f.state.slots[a.From]
			delete(f.state.slots, a.From)
		}
	}
	for i, a := range f.plan.Arrivals {
		switch {
		case a.Object != nil && (moving[i] != nil || a.From == "" && f.untouched) && f.state.slots[a.address()] == nil:
			f.state.add(&a.place, maps.Clone(a.Object))
		case moving[i] != nil && typeOf(a.From) == a.Type:
			// The object stays with its provider block, which the code may no longer name.
			a.Provider = cmp.Or(moving[i].resource.text("provider"), a.Provider)
			for _, o := range moving[i].objects {
				f.state.add(&a.place, o)
			}
		case moving[i] == nil:
			continue
		}
		f.changed = true
	}
}

// replied reports whether a provider has returned an object for an address.
func (f *fold) replied(address string) bool {
	for i := range f.outcomes {
		if f.outcomes[i].object() != nil && f.plan.Operations[i].address() == address {
			return true
		}
	}
	return false
}

// dropVanished removes the objects that the plan's refresh found gone, and so planned to create again.
func (f *fold) dropVanished() {
	for i, op := range f.plan.Operations {
		if f.untouched && f.plan.kindOf(i).Action == run.Create && !op.Replaces && f.state.slots[op.address()].remove("") {
			f.changed = true
		}
	}
}

// isOld reports whether an object in the state is the one that an operation replaces. The object
// that replaces it may be nil, and may have the same id.
func (f *fold) isOld(op *operation, held fields, replacement *object) bool {
	if held == nil || !op.Replaces || idOf(held["attributes"]) != op.OldID {
		return false
	}
	return f.untouched || replacement == nil || !sameJSON(held["attributes"], replacement.Attributes)
}

// holdsNewObject reports whether the state has an object for a create, other than the one that it replaces.
func (f *fold) holdsNewObject(i int) bool {
	op := &f.plan.Operations[i]
	held := f.state.slots[op.address()].find("")
	return held != nil && !f.isOld(op, held, nil)
}

func (f *fold) report(d doubt) {
	e := run.JournalEntry{Address: d.address, Action: run.Create, Stage: run.Started, Created: true, Hint: d.hint}
	// An object at the address must not be taken for the missing one.
	e.Occupied = f.state.slots[d.address].find("") != nil
	f.unsettled = append(f.unsettled, e)
}

func (f *fold) create(i int) {
	op, o := &f.plan.Operations[i], &f.outcomes[i]
	made, s := o.object(), f.state.slots[op.address()]
	held := s.find("")
	if made == nil {
		f.createWithoutObject(i)
		return
	}
	old := f.isOld(op, held, made)
	another := held != nil && !old && idOf(held["attributes"]) != idOf(made.Attributes)
	if another || f.foreign && held == nil {
		if !stateOnly.MatchString(f.plan.kindOf(i).Provider) {
			f.report(doubt{address: op.address(), hint: o.call.Hint})
		}
		return
	}
	if f.foreign {
		return
	}
	if old && op.CreateFirst {
		held.setText("deposed", blob.Sum(made.Attributes)[:8])
	} else if old {
		s.remove("")
	}
	if held == nil || old {
		held = fields{}
		f.write(op, held, made)
		f.state.add(&op.place, held)
	}
	status := ""
	if o.call.answer.Failed || o.stage == run.Errored || o.guessed || f.provisioning(i) {
		status = "tainted"
	}
	f.changed = f.changed || held.text("status") != status
	held.setText("status", status)
}

// createWithoutObject handles a create for which the journal has no object.
func (f *fold) createWithoutObject(i int) {
	op, o, k := &f.plan.Operations[i], &f.outcomes[i], f.plan.kindOf(i)
	s := f.state.slots[op.address()]
	if deposed := f.newlyDeposed(op); deposed != nil && s.find("") == nil && !f.foreign {
		// The engine gives the old object its place back if the new one is not made.
		deposed.setText("deposed", "")
		f.changed = true
	}
	if o.stage != run.Finished || stateOnly.MatchString(k.Provider) && !f.plan.node(i).Provisioners {
		return
	}
	held := s.find("")
	// The engine may have saved an object with the id of the one that it replaces.
	saved := held != nil && (o.id != "" && idOf(held["attributes"]) == o.id && (!f.untouched || !op.Replaces) || o.id == "" && !f.isOld(op, held, nil))
	if !saved {
		f.report(doubt{address: op.address(), hint: op.Hint})
	}
}

// newlyDeposed returns the old object of a replacement, if this apply has deposed it.
func (f *fold) newlyDeposed(op *operation) fields {
	s := f.state.slots[op.address()]
	if s == nil || !op.CreateFirst {
		return nil
	}
	for _, o := range s.objects {
		if key := o.text("deposed"); key != "" && !f.earlierDeposed[[2]string{op.address(), key}] && idOf(o["attributes"]) == op.OldID {
			return o
		}
	}
	return nil
}

func (f *fold) update(i int) {
	op, updated := &f.plan.Operations[i], f.outcomes[i].object()
	if updated == nil {
		return
	}
	held := f.state.slots[op.address()].find("")
	if held == nil {
		// The object was imported or moved, and the plan file was encrypted.
		held = fields{}
		f.state.add(&op.place, held)
	} else if id := idOf(held["attributes"]); !f.untouched && id != op.OldID && id != idOf(updated.Attributes) {
		return
	}
	if !sameJSON(held["attributes"], updated.Attributes) {
		f.write(op, held, updated)
	}
}

func (f *fold) delete(i int) {
	op, o := &f.plan.Operations[i], &f.outcomes[i]
	s := f.state.slots[op.address()]
	held := s.find(op.Deposed)
	switch {
	case op.CreateFirst:
		held = f.newlyDeposed(op)
	case op.Replaces && f.replacedInState(i), held != nil && !f.untouched && idOf(held["attributes"]) != op.OldID:
		held = nil
	}
	switch left := o.object(); {
	case held == nil && op.CreateFirst && o.call == nil && s.find("") != nil && f.arrivesUnseen(op):
		f.report(doubt{address: op.address(), hint: "the object that it replaces"})
	case held == nil:
	case left != nil && !sameJSON(held["attributes"], left.Attributes):
		dependencies := held["dependencies"]
		f.write(op, held, left)
		delete(held, "dependencies")
		if dependencies != nil {
			held["dependencies"] = dependencies
		}
	case left == nil && (o.stage == run.Finished || o.call != nil && o.call.answer != nil && !o.call.answer.Failed):
		s.remove(held.text("deposed"))
		f.changed = true
	}
}

// arrivesUnseen reports whether an operation's old object is imported, or moved from another type,
// by a plan file that is encrypted. The fold cannot put such an object into the state.
func (f *fold) arrivesUnseen(op *operation) bool {
	return slices.ContainsFunc(f.plan.Arrivals, func(a arrival) bool {
		return a.Object == nil && a.Name == op.Name && typeOf(a.From) != a.Type && a.address() == op.address()
	})
}

// replacedInState reports whether the current object is the result of the create that follows a
// delete in the plan. It may have the id of the old object.
func (f *fold) replacedInState(del int) bool {
	create := del + 1
	if !within(create, f.outcomes) {
		return false
	}
	return f.outcomes[create].object() != nil || !f.untouched && f.outcomes[create].call == nil && f.outcomes[create].stage != "" &&
		!f.proxied[f.plan.kindOf(create).Provider]
}

// write puts what a provider has returned into an instance of a state file.
func (f *fold) write(op *operation, instance fields, o *object) {
	for _, name := range []string{"attributes_flat", "sensitive_attributes", "private", "identity", "identity_schema_version", "dependencies", "create_before_destroy"} {
		delete(instance, name)
	}
	var written fields
	_ = json.Unmarshal(encode(o), &written) // It has just been encoded.
	maps.Copy(instance, written)
	if o.Identity != nil {
		instance["identity_schema_version"] = encode(o.IdentityVersion)
	}
	block := op.block()
	if dependencies := f.dependenciesOf(block); len(dependencies) > 0 {
		instance["dependencies"] = encode(dependencies)
	}
	if op.CreateFirst || f.createsFirst(block) {
		instance["create_before_destroy"] = encode(true)
	}
	f.changed = true
}

func (f *fold) dependenciesOf(block string) []string {
	if _, known := f.dependencies[block]; !known {
		f.dependencies[block] = f.plan.Order.Dependencies(block)
	}
	return f.dependencies[block]
}

// createsFirst reports whether a resource has create_before_destroy, or inherits it from a
// resource that depends on it.
func (f *fold) createsFirst(block string) bool {
	if f.createFirst == nil {
		f.createFirst = map[string]bool{}
		for name, node := range f.plan.Order {
			if node != nil && node.CreateBeforeDestroy {
				for _, inheriting := range append([]string{name}, f.dependenciesOf(name)...) {
					f.createFirst[inheriting] = true
				}
			}
		}
	}
	return f.createFirst[block]
}
