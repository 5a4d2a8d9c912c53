package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// How many versions of a state are kept. The size is that of the compressed
// versions together, and the newest two are kept whatever it is.
const (
	maxVersions     = 10
	maxVersionBytes = 64 << 20
)

// CheckState refuses a state on which a run could lose or double resources.
func CheckState(r *record.Record, o *Order, found run.FoundState) error {
	was, is := r.State.Summary, found.State.Summary
	if was.Resources > 0 && (!r.State.Adopted || r.State.Location.Address != found.Location.Address) {
		if err := checkContinuity(r.State, found); err != nil {
			return err
		}
	}
	if err := o.checkAdoption(r.State, found); err != nil {
		return err
	}
	if is.Resources > 0 || o.Destroy || r.Snapshot != nil {
		return nil
	}
	switch {
	case o.Rules.RequireExistingState:
		return run.Blockedf(reason.StateNotFound, "requireExistingState is set, and there are no resources in %s. Point the Workspace at its state, bring the state in with ImportState, or remove requireExistingState.",
			found.Location.Description)
	case found.DefaultResources > 0:
		return run.Blockedf(reason.StateInDefaultWorkspace, "There are no resources in %s, but the workspace \"default\" of that backend holds %d. Set engineWorkspace to \"default\" to take them over, or to %q to start afresh.",
			found.Location.Description, found.DefaultResources, o.Inputs.Workspace.Name)
	}
	return nil
}

// checkAdoption takes it for tenant code to use a shared config on a state that the
// config did not make. A state can name any resource, and any provider.
func (o *Order) checkAdoption(recorded record.State, found run.FoundState) error {
	config, lineage := &o.Inputs.Config, found.State.Summary.Lineage
	kept := recorded.OwningConfig == config.ID() && (recorded.Location.Address == found.Location.Address || recorded.Summary.Lineage == lineage)
	if !config.Shared || o.Destroy || lineage == "" || kept || found.Reserved {
		return nil
	}
	return policy.RequireTenantCode(o.Grants, "adopting the state in "+found.Location.Description+", which "+config.Kind+" "+config.Name+" did not create")
}

func checkContinuity(recorded record.State, found run.FoundState) error {
	was, is := recorded.Summary, found.State.Summary
	if recorded.Location.Address != found.Location.Address {
		builtIn := recorded.Location.Backend == "" && found.Location.Backend == ""
		if builtIn || is.Lineage != was.Lineage || is.Serial < was.Serial {
			return run.Blockedf(reason.StateMoved, "The state, with %s, is in %s, but the Workspace now points at %s, which does not hold it. Undo the change of external name, engineWorkspace or backend, or move the state with ExportState and ImportState.",
				run.Resources(was.Resources), recorded.Location.Description, found.Location.Description)
		}
		return nil
	}
	what := "has been replaced by one of another lineage"
	switch {
	case is.Lineage == was.Lineage && is.Serial >= was.Serial:
		return nil
	case is.Lineage == was.Lineage:
		what = fmt.Sprintf("has gone back from serial %d to %d", was.Serial, is.Serial)
	case is.Resources == 0:
		what = "is missing"
	}
	return run.Blockedf(reason.StateReplaced, "The state in %s held %s and %s. Put it back, or use ImportState. To accept what is there, orphan the Workspace and create it again.",
		found.Location.Description, run.Resources(was.Resources), what)
}

// CheckEngine refuses inputs whose engine, being only the default, is not the
// one that the state was applied with.
func CheckEngine(r *record.Record, in *run.Inputs) error {
	if last := r.State.Engine; last != "" && last != string(in.Engine.Name) && !Empty(r) {
		return run.Blockedf(reason.EngineChanged, "The state was last applied with %s, and with no engine named the Workspace would now use %s. Set engine.name to the one you mean.", last, in.Engine.Name)
	}
	return nil
}

// Found records where the state is, and what it holds.
func Found(r *record.Record, found run.FoundState) {
	r.State.Location, r.State.Summary, r.State.Adopted = found.Location, found.State.Summary, false
	if found.Location.Backend != "" {
		r.State.Current = 0
	}
	if r.Snapshot == nil && found.State.Summary.Resources > 0 {
		r.State.Exists = true
	}
}

// Stored records a state that the run with a lease has produced.
func Stored(r *record.Record, lease string, state run.State, now time.Time) {
	r.State.Summary = state.Summary
	if state.Content != nil && (state.Content.Rewrite != "" || !blob.Same(state.Content, r.Content(r.State.Current))) {
		r.State.Current = keep(r, record.Version{Summary: state.Summary, Content: state.Content, Time: now, Lease: lease})
		prune(r)
	}
}

// Unpushed records a state that its backend would not take. No run gets
// further than trying to push it.
func Unpushed(r *record.Record, lease string, state run.State, now time.Time) {
	r.State.Unpushed = keep(r, record.Version{Summary: state.Summary, Content: state.Content, Time: now, Lease: lease, Recovery: true})
	prune(r)
}

// Late keeps the state of a run that has lost its lease, without using it.
func Late(r *record.Record, lease string, state *run.State, now time.Time) {
	if state == nil || state.Content == nil || slices.ContainsFunc(r.Versions, func(v record.Version) bool { return blob.Same(v.Content, state.Content) }) {
		return
	}
	keep(r, record.Version{Summary: state.Summary, Content: state.Content, Time: now, Lease: lease, Recovery: true})
	prune(r)
}

// LateJournal takes the last word of an apply that has lost its lease, if no other
// has begun since. The next plan is then held for whatever the state lacks.
func LateJournal(r *record.Record, o *Order, journal *blob.Blob) {
	if journal != nil && r.Journal != nil && r.Epoch == o.Record.Epoch+1 && (r.Lease == nil || !r.Lease.Applying) {
		r.Journal, r.Replan = journal, TriggerRecovery
	}
}

// keep adds a version, in the place of any that the same run wrote earlier.
func keep(r *record.Record, v record.Version) int {
	v.OwningConfig = r.State.OwningConfig
	for i, old := range r.Versions {
		if old.Lease == v.Lease && old.Recovery == v.Recovery {
			v.Number = old.Number
			r.Versions[i] = v
			return v.Number
		}
	}
	r.State.LastVersion++
	v.Number = r.State.LastVersion
	r.Versions = slices.Insert(r.Versions, 0, v)
	return v.Number
}

func prune(r *record.Record) {
	var kept []record.Version
	size := 0
	for i, v := range r.Versions {
		size += v.Content.Size
		inUse := v.Number == r.State.Current || v.Number == r.State.Unpushed
		if inUse || i < 2 || i < maxVersions && size <= maxVersionBytes {
			kept = append(kept, v)
		}
	}
	r.Versions = kept
}
