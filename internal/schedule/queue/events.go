package queue

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// How often an apply's progress goes to its Run, and to an event.
const (
	progressEvery  = 2 * time.Second
	milestoneEvery = 30 * time.Second
)

// event commits news from a run.
func (w *work) event(ctx context.Context, e run.Event) error {
	switch {
	case e.Waiting != nil:
		w.note(w.id, func(a *lifecycle.Activity) bool {
			a.Held = *e.Waiting
			return true
		})
		return nil
	case e.Found != nil:
		return w.foundState(ctx, *e.Found)
	case e.Starting:
		w.announced = time.Now()
		_, err := w.opts.Store.Commit(ctx, w.order.Record.Key, w.fenced(func(r *record.Record) error {
			if r.Replan != "" {
				return run.Stalef("An interrupted run has reported back since the plan was made.")
			}
			lifecycle.Starting(r, w.order)
			return nil
		}))
		return err
	}
	if e.State != nil || e.Unpushed != nil || e.Journal != nil {
		if _, err := w.commit(ctx, e.State, e.Unpushed, func(r *record.Record) {
			if e.Journal != nil {
				r.Journal = e.Journal
			}
			if e.Pushed {
				r.State.Unpushed = 0
			}
		}); err != nil {
			return err
		}
	}
	if e.Progress != nil {
		w.progressed(ctx, e)
	}
	return nil
}

// commit stores states and makes a change, however long the API server is away.
// A run that has lost its lease leaves its states as recovery versions.
func (w *work) commit(ctx context.Context, state, unpushed *run.State, change func(*record.Record)) (*record.Record, error) {
	var held bool
	lease := "salvage-" + w.started.Format(time.RFC3339Nano)
	if w.lease != nil {
		lease = w.lease.ID
	}
	r, err := w.opts.Store.Commit(context.WithoutCancel(ctx), w.order.Record.Key, func(r *record.Record) error {
		now := time.Now()
		if held = w.holds(r); !held {
			lifecycle.Late(r, lease, state, now)
			lifecycle.Late(r, lease, unpushed, now)
			if w.result != nil {
				lifecycle.LateJournal(r, w.order, w.result.Journal)
			}
			return nil
		}
		if state != nil {
			lifecycle.Stored(r, lease, *state, now)
		}
		if unpushed != nil {
			lifecycle.Unpushed(r, lease, *unpushed, now)
		}
		change(r)
		return nil
	})
	if err == nil && !held {
		return r, errFenced
	}
	return r, err
}

// foundState lets a run go on only with a state that is its own.
func (w *work) foundState(ctx context.Context, found run.FoundState) error {
	key := w.order.Record.Key
	if found.Location.Backend != "" {
		holder, err := w.opts.Store.ClaimHolder(ctx, record.AddressClaim(found.Location.Address))
		if err == nil && holder.Key != key {
			return taken(found.Location, holder)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	if w.order.Verb == lifecycle.Act {
		w.found = &found
		return w.checkImport(found)
	}
	if r := w.order.Record; w.order.Quiet && r.Snapshot != nil && !r.State.Adopted && r.State.Location == found.Location && r.State.Summary == found.State.Summary {
		// There is nothing to record, and the plan's own commit is fenced.
		return lifecycle.CheckState(r, w.order, found)
	}
	if err := w.disputeReserve(ctx, &found); err != nil {
		return err
	}
	if _, err := w.opts.Store.Commit(ctx, key, w.fenced(func(r *record.Record) error {
		if err := lifecycle.CheckState(r, w.order, found); err != nil {
			return err
		}
		lifecycle.Found(r, found)
		return nil
	})); err != nil {
		return err
	}
	return w.claim(ctx, found.Location)
}

// disputeReserve keeps a tenant's prefix in a shared backend, which both scopes use,
// from being a way to the state that a Workspace of the other scope has left there.
func (w *work) disputeReserve(ctx context.Context, found *run.FoundState) error {
	if !found.Reserved || found.State.Summary.Lineage == "" {
		return nil
	}
	key := w.order.Record.Key
	for _, twin := range []record.Key{
		{Scope: record.ScopeNamespaced, Tenant: key.Tenant, Name: w.order.Inputs.Name},
		{Scope: record.ScopeCluster, Tenant: key.Tenant, Name: w.order.Inputs.Name},
		{Scope: record.ScopeCluster, Name: w.order.Inputs.Workspace.Name},
	} {
		if twin.Scope == key.Scope {
			continue
		}
		r, err := w.opts.Store.Get(ctx, twin)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		found.Reserved = found.Reserved && (r == nil || r.State.Location.Address != found.Location.Address)
	}
	return nil
}

// claim settles a race for an address, once the record names it.
func (w *work) claim(ctx context.Context, l run.Location) error {
	if l.Backend == "" {
		return nil
	}
	rival, err := w.opts.Store.TakeClaim(ctx, record.AddressClaim(l.Address), w.order.Record.Key)
	if rival != nil {
		return taken(l, rival)
	}
	return err
}

func taken(l run.Location, holder *record.Record) error {
	return run.Blockedf(reason.StateInUse, "The state in %s belongs to Workspace %s. Give this one another external name, engineWorkspace or backend key, or orphan the other; if it is gone, create it again to do so.",
		l.Description, path.Join(holder.Owner.Namespace, holder.Owner.Name))
}

func (w *work) progressed(ctx context.Context, e run.Event) {
	w.copyLog(e.Log)
	w.tail.Add(e.Log...)
	w.unsaid = w.unsaid || len(e.Log) > 0 || w.progress != *e.Progress
	w.progress = *e.Progress
	milestone := time.Since(w.announced) >= milestoneEvery
	if !milestone && (!w.unsaid || time.Since(w.reported) < progressEvery) {
		return
	}
	w.note(w.id, func(a *lifecycle.Activity) bool {
		changed := a.Progress != w.progress
		a.Progress = w.progress
		return changed
	})
	if milestone {
		w.announced = time.Now()
	}
	w.reportProgress(ctx, milestone)
}
