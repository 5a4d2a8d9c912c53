package workspace

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
)

func TestAWorkspaceThatGoesWithItsCRDIsOrphaned(t *testing.T) {
	withFixture(t, func(t *testing.T, f *fixture) {
		f.add("db")
		f.crdBeingDeleted.Store(true)
		f.delete("db")
		f.wantRuns(1, 0)
		f.wantEvents(reason.KeptState, 1)
		r, err := f.store.Get(t.Context(), recordKey("db"))
		must(t, err)
		if f.get("db") != nil || r.Owner != nil || r.State.Summary.Resources != 1 {
			t.Errorf("the Workspace is %+v, and its record %+v", f.get("db"), r)
		}
	})
}

func TestANewWorkspaceTakesOverFromOneWhoseDestroyWaits(t *testing.T) {
	guarded := func(ws *v1beta1.Workspace) {
		ws.Spec.ForProvider.ApprovalPolicy = v1beta1.ApprovalNonDestructive
		meta.SetExternalName(ws, "db")
	}
	withFixture(t, func(t *testing.T, f *fixture) {
		f.add("old", guarded)
		f.add("new", guarded)
		f.want("new", v1beta1.PhaseBlocked, reason.StateInUse)
		f.delete("old")
		f.want("old", v1beta1.PhaseAwaitingApproval, reason.DestructiveChanges)

		f.settle("new")
		f.settle("old")
		if ws := f.want("new", v1beta1.PhaseReady, reason.UpToDate); ws.Status.AtProvider.ResourceCount != 1 || f.get("old") != nil || f.engine.destroys != 0 {
			t.Errorf("after %d destroys the new Workspace has %+v, and the old one is %+v", f.engine.destroys, ws.Status.AtProvider, f.get("old"))
		}
		f.wantEvents(reason.AdoptedState, 1)
		f.wantEvents(reason.NoRecord, 0)
	})
}
