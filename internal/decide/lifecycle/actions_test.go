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
