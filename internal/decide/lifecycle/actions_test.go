package lifecycle

import (
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestNoJournalIsFoldedIntoAnImportedState(t *testing.T) {
	for _, sameConfig := range []bool{true, false} {
		o := &Order{Step: Step{Verb: Act, Action: &Action{Spec: v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionImportState}}}, Facts: atRest(t).facts()}
		r := o.Record
		r.Lease, r.Journal, r.WriteAhead = &record.Lease{ID: "import"}, plain(run.Journal{}), &run.WriteAhead{Segments: []*blob.Blob{plain("a secret")}}
		if !sameConfig {
			r.State.OwningConfig = "a shared config"
		}
		RecordActionResult(r, o, ActionResult{State: &run.State{Content: plain(stateFile{})}}, nil, noon)
		if r.WriteAhead != nil || (r.Journal != nil) != sameConfig {
			t.Errorf("with the same config %t, the record keeps the journal %v and the entries %v", sameConfig, r.Journal, r.WriteAhead)
		}
	}
}

func TestAnActionThatARestoreBringsBackIsNotRepeated(t *testing.T) {
	replace := Action{UID: "first", Name: "replace-web", Spec: v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionReplace, Addresses: []string{"thing.a"}}}
	f := atRest(t).facts()
	TakeLease(f.Record, &Order{Step: Step{Verb: Plan, Action: &replace}}, record.Lease{})
	EndLease(f.Record, false, f.Now)

	again, renamed := replace, replace
	again.UID, renamed.UID, renamed.Name = "second", "third", "replace-web-again"
	if err := CheckNotRepeated(f.Record, &again); err != nil {
		t.Errorf("the same Workspace cannot have the action again: %v", err)
	}
	Adopt(f.Record, record.Owner{UID: "restored"})
	if err := CheckNotRepeated(f.Record, &renamed); err != nil {
		t.Errorf("an action of another name is refused: %v", err)
	}
	again.Refusal = CheckNotRepeated(f.Record, &again)
	f.Actions = []Action{again}
	if step := Decide(f).Step; again.Refusal == nil || !step.Is(Act) || step.Action.UID != again.UID {
		t.Errorf("the refusal is %v, and the next step %+v", again.Refusal, step)
	}
}
