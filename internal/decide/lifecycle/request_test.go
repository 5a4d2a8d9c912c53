package lifecycle

import (
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/record"
)

func TestStoredCodeStandsInForASourceThatIsDown(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*Order)
		keep bool
	}{
		"a check":          {func(*Order) {}, true},
		"a new credential": {func(o *Order) { o.Digests.Access = "new" }, true},
		"an edit":          {func(o *Order) { o.Digests.Desired = "new" }, false},
		"an upgrade":       {func(o *Order) { o.Action = &Action{Spec: v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionUpgrade}} }, false},
		"outdated code":    {func(o *Order) { o.Record.Failure = &record.Failure{NewCode: true} }, false},
	} {
		o := Order{Step: routineCheck, Facts: atRest(t).facts()}
		o.Record.Code.Address = o.Inputs.CodeAddress()
		c.edit(&o)
		if got := o.PlanRequest().CodeSuffices; got != c.keep {
			t.Errorf("%s: CodeSuffices is %t", name, got)
		}
	}
}
