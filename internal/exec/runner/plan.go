package runner

import (
	"context"
	"slices"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

const (
	planFile = "tfplan"

	// maxDiff is the size of a plan's readable form.
	maxDiff = 256 << 10
)

func (e *execution) plan(ctx context.Context, s *state) error {
	changes, err := e.makePlan(ctx)
	if err != nil {
		return err
	}
	return e.conclude(ctx, s, changes)
}

// conclude puts a plan that has been made into the result.
func (e *execution) conclude(ctx context.Context, s *state, changes bool) (err error) {
	h := e.holds
	analysis := &engine.Analysis{}
	if changes {
		plan, err := h.cli.Show(ctx, e.box, e.dir.private(planFile))
		if err != nil {
			return err
		}
		analysis = engine.Analyse(plan)
	}
	if e.result.Outputs, err = e.outputs(s); err != nil {
		return err
	}

	if analysis.Counts.Empty() && e.req.Plan.AppliedCode == h.code.Identity {
		if e.result.Code = e.storedCode(); !e.result.Code.Same(&h.code) {
			e.result.Code, err = e.code()
		}
		return err
	}
	journal, err := blob.ReadJSON[run.Journal](ctx, e.opts.Blobs, e.req.Journal)
	if err != nil {
		return err
	}
	e.result.Lost = s.Lost(journal)
	if e.result.Code, err = e.code(); err != nil {
		return err
	}
	return e.savePlan(analysis, s)
}

func (e *execution) makePlan(ctx context.Context) (changes bool, err error) {
	options := e.in.Plan
	if e.req.Destroy {
		options = e.in.Destroy
	}
	options.NoLock = options.NoLock || e.req.Plan.Quiet || e.req.Preview != nil
	options.Replace = slices.Concat(options.Replace, e.req.Plan.Replace)
	plan := func() error {
		changes, err = e.holds.cli.Plan(ctx, e.box, engine.Command{
			PlanFile: e.dir.private(planFile), VarFiles: e.varFiles, Options: options, Destroy: e.req.Destroy, Stream: e.stream(),
		})
		return err
	}

	err = e.locking(ctx, plan)
	if !e.req.Destroy {
		return changes, err
	}
	// What a data source reads may be gone by now, and deleting does not need it.
	if _, inData := engine.Find(err, func(d engine.Diagnostic) bool { return d.InData }); inData && !options.NoRefresh {
		e.log.add("A data source failed. Planning again without a refresh.")
		options.NoRefresh = true
		err = e.locking(ctx, plan)
	}
	if d, ok := engine.Find(err, engine.Diagnostic.PreventsDestroy); ok {
		return false, &run.Error{Class: run.Protected, Reason: reason.DestroyPrevented, Message: d.Headline() + " Remove prevent_destroy from the module, or take Delete out of managementPolicies to leave the resources."}
	}
	return changes, err
}

func (e *execution) savePlan(a *engine.Analysis, s *state) error {
	content, err := e.dir.read(e.dir.private(planFile))
	if err != nil {
		return err
	}
	sensitive := a.Sensitive()
	e.scrubber.Add(sensitive...)
	plan := &run.Plan{
		File:          blob.Of(content),
		EngineVersion: e.binary.Version,
		State:         s.Summary,
		Counts:        a.Counts,
		Changes:       a.Digest,
		Shape:         run.Digest(a.Changes),
		Destructive:   a.Destructive,
		Addresses:     e.clean(run.Names(a.Addresses())),
		Drifted:       e.clean(run.Names(a.Undone)),
	}
	if plan.Journal, err = blob.OfJSON(a.Journal); err != nil {
		return err
	}
	if plan.Sensitive, err = blob.OfJSON(sensitive); err != nil {
		return err
	}
	if plan.Files, plan.Partial, err = e.collectFiles(); err != nil {
		return err
	}
	e.holds.plan = plan.File.Digest
	e.result.Plan = plan
	e.describe(a)
	return nil
}

// describe puts a plan into the result, for people.
func (e *execution) describe(a *engine.Analysis) {
	e.result.Report.Counts = a.Counts
	e.result.Report.Diff = run.Truncate(e.clean(a.Diff()), maxDiff)
	for _, c := range a.Changes {
		// An address that was asked for is no secret, and has to be recognised.
		if !slices.Contains(e.req.Plan.Replace, c.Address) {
			c.Address = e.clean(c.Address)
		}
		e.result.Report.Changes = append(e.result.Report.Changes, c)
	}
}
