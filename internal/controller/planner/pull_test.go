package planner

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// statusNames records the context of each status that is set.
type statusNames struct {
	forge.Client

	names []string
}

func (s *statusNames) SetStatus(_ context.Context, _ forge.PullRequest, status forge.Status) error {
	s.names = append(s.names, status.Context)
	return nil
}

func TestACommitHasAStatusForEachBase(t *testing.T) {
	seen, s := &statusNames{}, &plannerState{key: client.ObjectKey{Namespace: "team", Name: "modules"}}
	conn := &connection{Client: seen, repository: forge.Repository{DefaultBranch: "main"}}
	for _, base := range []string{"main", "release"} {
		p := &pullState{state: s, PullRequest: forge.PullRequest{Base: base}}
		if err := p.setStatus(t.Context(), conn, forge.Status{State: forge.Success}); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff([]string{"provider-iac/team/modules", "provider-iac/team/modules/release"}, seen.names); diff != "" {
		t.Error(diff)
	}
}

func TestAFailureIsRetriedUnlessAllTheCodeWasThere(t *testing.T) {
	for name, c := range map[string]struct {
		result  run.Result
		retried bool
	}{
		"the fetch":         {run.Result{}, true},
		"a module download": {run.Result{Revision: "r"}, true},
		"the plan":          {run.Result{Revision: "r", Identity: "i"}, false},
	} {
		r := &v1beta1.Run{Spec: v1beta1.RunSpec{Preview: &v1beta1.PreviewSpec{Basis: "b"}}}
		setResult(r, &c.result, run.Failedf("", "It failed."))
		if retried := r.Spec.Preview.Basis == ""; retried != c.retried {
			t.Errorf("%s: retried is %t", name, retried)
		}
	}
}
