package journal

import (
	"slices"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// placeUnmatched finds an address for each object whose reply was committed just before the
// crash, and whose address was not. Nothing can depend on such an object yet. Among equal
// instances, any address is right. Among others, any address with the same provider block keeps
// the object from being lost, and the fold taints it so that the next plan replaces it.
func (f *fold) placeUnmatched() {
	var unmatched []*pastCall
	for _, c := range f.calls {
		if !f.matched[c] && c.Action == run.Create && c.answer != nil && c.answer.Object != nil && !f.findInState(c) {
			unmatched = append(unmatched, c)
		}
	}
	// Each guess narrows the choice for the next call, so all calls are judged before any is placed.
	safe, equal := make([]bool, len(unmatched)), make([]bool, len(unmatched))
	for i, c := range unmatched {
		all, _ := f.candidates(c)
		safe[i], equal[i] = f.compare(all)
	}
	for i, c := range unmatched {
		_, started := f.candidates(c)
		if free := slices.DeleteFunc(started, f.holdsNewObject); safe[i] && len(free) > 0 {
			f.join(c, free[0])
			f.outcomes[free[0]].guessed = !equal[i]
		}
	}
}

// findInState matches a call whose object the engine or an earlier fold has already saved, and
// reports whether it has.
func (f *fold) findInState(c *pastCall) bool {
	made := c.answer.Object
	all, _ := f.candidates(c)
	for _, i := range all {
		op := &f.plan.Operations[i]
		held := f.state.slots[op.address()].find("")
		if held == nil || f.isOld(op, held, made) {
			continue
		}
		if id := idOf(made.Attributes); id != "" && id == idOf(held["attributes"]) || sameJSON(held["attributes"], made.Attributes) {
			f.join(c, i)
			f.outcomes[i].guessed = held.text("status") != ""
			return true
		}
	}
	return false
}

// compare reports whether operations all use one configuration of a provider, and whether they
// all make equal objects.
func (f *fold) compare(operations []int) (sameProvider, equal bool) {
	sameProvider, equal = true, true
	for _, i := range operations[min(1, len(operations)):] {
		first, op := &f.plan.Operations[operations[0]], &f.plan.Operations[i]
		sameProvider = sameProvider && op.Provider == first.Provider && !op.ProviderVaries
		equal = equal && op.Module == first.Module && op.Name == first.Name && !f.plan.node(i).Varies
	}
	return sameProvider, equal
}
