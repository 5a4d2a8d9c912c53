package lifecycle

import (
	"testing"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestAPlanThatFailsStillMarksTheOutputsThatItWasGiven(t *testing.T) {
	given, marked, newer := blob.Of([]byte("given")), blob.Of([]byte("marked")), blob.Of([]byte("newer"))
	for stored, want := range map[*blob.Blob]*blob.Blob{given: marked, newer: newer} {
		o := &Order{Facts: atRest(t).facts()}
		o.Record.Outputs = given
		if got := o.PlanRequest().State.Outputs; got != given {
			t.Fatalf("the request has the outputs %+v", got)
		}
		r := clone(o.Record)
		r.Outputs = stored
		RecordPlanResult(r, o, run.PlanResult{MarkedOutputs: marked}, run.Blockedf(reason.InvalidSpec, "Refused."), o.Now)
		if r.Outputs != want {
			t.Errorf("got the outputs %+v, want %+v", r.Outputs, want)
		}
	}
}
