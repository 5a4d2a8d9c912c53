package runner

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

// windUpTime bounds the reading of another backend's state after an apply.
const windUpTime = 5 * time.Minute

func (e *execution) apply(ctx context.Context, before *state) error {
	p := e.req.Apply
	if p.EngineVersion != e.binary.Version || p.State != before.Summary {
		return run.Stalef("The state or the engine has changed since the plan was made.")
	}
	content, err := blob.Read(ctx, e.opts.Blobs, p.File)
	if err != nil {
		return err
	}
	file, err := e.writePrivate(planFile, "the plan", content)
	if err != nil {
		return err
	}
	journal, err := blob.ReadJSON[run.Journal](ctx, e.opts.Blobs, p.Journal)
	if err != nil {
		return err
	}
	sensitive, err := blob.ReadJSON[[]string](ctx, e.opts.Blobs, p.Sensitive)
	if err != nil {
		return err
	}
	e.scrubber.Add(sensitive...)
	if err := errors.Join(e.mark(), ctx.Err()); err != nil {
		return err
	}
	if err := e.emit(run.Event{Starting: true}); err != nil {
		return err
	}
	e.holds.epoch++

	rec := e.newRecorder(journal, before.Summary)
	applyErr := rec.during(ctx, func(ctx context.Context) error { return e.applyPlan(ctx, file, rec) })

	// Whatever stopped the apply, what it did has to be recorded.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), windUpTime)
	defer cancel()
	if err := e.windUp(ctx, rec, applyErr); applyErr == nil {
		return err
	}
	return applyErr
}

func (e *execution) applyPlan(ctx context.Context, file string, rec *recorder) error {
	// The engine reads variables again: ephemeral ones, and any to compare with the plan's.
	cmd := engine.Command{PlanFile: file, VarFiles: e.varFiles, Options: e.in.Apply, Stream: e.stream()}
	cmd.Stream.Resource = rec.step
	if e.req.Destroy {
		cmd.Options = e.in.Destroy
	}
	box := e.box
	box.Grace = applyGrace

	err := e.holds.cli.Apply(ctx, box, cmd)
	if lock, ok := engine.LockOf(err); ok && rec.untouched() {
		return lock.Held()
	}
	if engine.Says(err, "Saved plan is stale", "Saved plan does not match", "Inconsistent dependency lock file") {
		return run.Stalef("%s", err)
	}
	return err
}

// windUp puts the outcome of an apply into the result.
func (e *execution) windUp(ctx context.Context, rec *recorder, applyErr error) error {
	res := &e.result
	var filesErr, journalErr error
	res.Files, _, filesErr = e.collectFiles()
	res.Journal, journalErr = blob.OfJSON(rec.journal)
	res.InFlight = e.clean(run.Names(rec.journal.InFlight()))
	res.Made = e.clean(run.Names(rec.journal.Made()))

	s, err := e.finalState(ctx, rec.stored)
	if err != nil {
		return fmt.Errorf("cannot read the state after the apply: %w", err)
	}
	e.learnState(s)
	failure, _ := errors.AsType[*engine.Error](applyErr)
	res.StateComplete = (failure == nil || !failure.Killed) && rec.ended() && len(s.Lost(rec.journal)) == 0
	if res.Outputs, err = e.outputs(s); err != nil {
		return err
	}

	if e.req.Destroy && applyErr == nil && res.StateComplete && s.Summary.Resources == 0 && !e.builtIn() {
		// The record has to know first, or it would take the state for lost.
		if err := e.emit(run.Event{State: res.State}); err != nil {
			return err
		}
		e.dropWorkspace(ctx)
	}
	return errors.Join(filesErr, journalErr)
}

// finalState reads the state once more, and puts it into the result.
func (e *execution) finalState(ctx context.Context, earlier run.StateSummary) (*state, error) {
	s := e.dir.readLater(filepath.Join(e.rootDir(), erroredFile), earlier)
	switch {
	case !e.builtIn() && s != nil:
		e.learnState(s)
		e.result.Unpushed = s.forStore()
		return nil, errors.New("the backend did not take it")
	case !e.builtIn():
		s, err := e.pull(ctx)
		if err == nil {
			e.result.State = &run.State{Summary: s.Summary}
		}
		return s, err
	case s == nil:
		s = e.dir.readLater(e.statePath(), earlier)
	}
	if s == nil && earlier.Lineage == "" {
		// An engine that has nothing to say writes no state. The journal will tell.
		return &state{State: &engine.State{}}, nil
	}
	if s == nil {
		return nil, errors.New("the engine left no whole state file")
	}
	e.result.State = s.forStore()
	if !s.Encrypted {
		return s, nil
	}
	s, err := e.pull(ctx)
	if err == nil {
		e.result.State.Summary = s.Summary
	}
	return s, err
}
