package runner

import (
	"context"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

// check makes a routine check of another backend's state with one process. Other
// plans pull that state first. A check changes nothing, so it can go ahead, and
// see afterwards from its plan file whether the state was the recorded one.
//
// If it reports false it has come to nothing, and the usual way has to be taken.
func (e *execution) check(ctx context.Context) (done bool, err error) {
	h, req := e.holds, &e.req
	if e.builtIn() || !req.Plan.Quiet || req.Plan.AppliedCode != h.code.Identity || req.Unpushed != nil || h.initialised == "" || h.opaque {
		return false, nil
	}
	if err := e.init(ctx, e.workspace()); err != nil {
		return true, err
	}
	changes, err := e.makePlan(ctx)
	if err != nil && ctx.Err() != nil {
		return true, err
	}
	if s := e.plannedState(); err == nil && s != nil && s.Summary == req.Summary {
		e.learnState(s)
		return true, e.conclude(ctx, s, changes)
	}
	e.decelerate()
	e.log, e.crashes = e.newLog(), nil
	return false, e.dir.remove(e.dir.private(planFile))
}

func (e *execution) plannedState() *state {
	content, err := e.dir.read(e.dir.private(planFile))
	if err != nil {
		return nil
	}
	s, err := engine.PlannedState(content)
	if e.holds.opaque = err != nil; e.holds.opaque {
		return nil
	}
	// A backend makes up a lineage for a workspace that has no state.
	if s.Blank() && e.req.Summary == (run.StateSummary{}) {
		s.Summary = run.StateSummary{}
	}
	return &state{State: s}
}
