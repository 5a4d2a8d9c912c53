package workspace

import (
	"context"
	"errors"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func keyOf(ws scope.Workspace) record.Key {
	return record.Key{Scope: string(scope.Of(ws.GetNamespace())), Tenant: scope.Tenant(ws).Namespace, Name: scope.ExternalName(ws)}
}

func ownerOf(ws scope.Workspace) record.Owner {
	return record.Owner{Namespace: ws.GetNamespace(), Name: ws.GetName(), UID: string(ws.GetUID())}
}

// lookUp returns the record that a Workspace owns, and the one that its external
// name leads to. Either may be nil, and mostly they are the same.
func (r *Reconciler) lookUp(ctx context.Context, ws scope.Workspace) (own, named *record.Record, err error) {
	named, err = r.Store.Get(ctx, keyOf(ws))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, nil, err
	}
	if named != nil && named.Owner != nil && *named.Owner == ownerOf(ws) {
		return named, named, nil
	}
	own, err = r.Store.ClaimHolder(ctx, record.WorkspaceClaim(string(ws.GetUID())))
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return own, named, err
}

// record returns the Workspace's. With claim it makes or adopts one if need be,
// and otherwise it may return nil.
func (p *pass) record(ctx context.Context, claim bool) (*record.Record, error) {
	own, named, err := p.lookUp(ctx, p.ws)
	if err != nil || !claim || own != nil && (own == named || !p.mayMove(own, named)) {
		return own, err
	}
	if named != nil {
		if err := p.checkFree(ctx, named); err != nil {
			return nil, err
		}
	}
	if had := p.stored.AtProvider.ResourceCount; had > 0 && own == nil && named == nil && !p.ws.GetParameters().RequireExistingState {
		return nil, run.Blockedf(reason.NoRecord, "This Workspace had %s, but the store has no record of it. Restore the store from a backup; or, if the state is in another backend or will be imported, set requireExistingState.", run.Resources(had))
	}
	if own != nil {
		if err := p.release(ctx, own); err != nil {
			return nil, err
		}
	}

	key, owner := keyOf(p.ws), ownerOf(p.ws)
	if _, err := p.Store.TakeClaim(ctx, record.WorkspaceClaim(owner.UID), key); err != nil {
		return nil, err
	}
	if named == nil {
		return p.Store.Create(ctx, key, owner)
	}
	p.Events.Event(p.ws, event.Normal("AdoptedState", "Took over the state that an earlier Workspace left under the external name "+key.Name))
	return p.changeIfSame(ctx, named, func(r *record.Record) { lifecycle.Adopt(r, owner) })
}

// mayMove reports whether a Workspace whose external name has changed can leave
// its record: there is nothing in it, or the other has the same state. Otherwise
// it keeps the record, and its next plan is refused if the state has moved.
func (p *pass) mayMove(own, named *record.Record) bool {
	if own.Lease != nil || p.facts.Activity.Running != nil {
		return false
	}
	return lifecycle.Empty(own) || named != nil && named.Owner == nil &&
		named.State.Summary.Lineage == own.State.Summary.Lineage && named.State.Summary.Serial >= own.State.Summary.Serial
}

// checkFree refuses a record whose owner still exists.
func (p *pass) checkFree(ctx context.Context, r *record.Record) error {
	if r.Owner == nil {
		return nil
	}
	p.touch(inputs.Reference{Kind: v1beta1.WorkspaceKind, Namespace: r.Owner.Namespace, Name: r.Owner.Name})
	other, err := scope.Get(ctx, p.Live, client.ObjectKey{Namespace: r.Owner.Namespace, Name: r.Owner.Name})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	// After a restore into a new cluster the owner has a new UID, and comes first.
	if other.GetUID() == p.ws.GetUID() || string(other.GetUID()) != r.Owner.UID && keyOf(other) != r.Key {
		return nil
	}
	return run.Blockedf(reason.StateInUse, "The state with the external name %s belongs to Workspace %s. Give this one another crossplane.io/external-name, or orphan the other.", r.Key.Name, r.Owner.Name)
}

// release ends a Workspace's hold on a record. Resources that remain keep their
// state, for the next Workspace of that external name.
func (p *pass) release(ctx context.Context, r *record.Record) error {
	claims := r.Claims()
	var err error
	if lifecycle.WorthKeeping(r) {
		_, err = p.changeIfSame(ctx, r, lifecycle.Orphan)
		p.Events.Event(p.ws, event.Normal("KeptState", "The resources are left as they are. Their state is kept under the external name "+r.Key.Name))
		p.log.Info("Keeping the state of a Workspace that left its resources", "namespace", r.Key.Tenant, "externalName", r.Key.Name)
	} else {
		err = p.Store.Delete(ctx, r)
	}
	if err != nil {
		return err
	}
	p.Store.DeleteUnheldClaims(ctx, claims)
	if err := p.Discard(r.Key.ID()); err != nil {
		p.log.Error(err, "Cannot remove a run's folder", "folder", r.Key.ID())
	}
	return nil
}

// changeIfSame changes a record that is still as it was read.
func (p *pass) changeIfSame(ctx context.Context, read *record.Record, change func(*record.Record)) (*record.Record, error) {
	return p.Store.Update(ctx, read.Key, func(r *record.Record) error {
		if r.ResourceVersion != read.ResourceVersion {
			return kerrors.NewConflict(v1beta1.SchemeGroupVersion.WithResource("workspaces").GroupResource(), p.id.Name, errors.New("its record has changed"))
		}
		change(r)
		return nil
	})
}
