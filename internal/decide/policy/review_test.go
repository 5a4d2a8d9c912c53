package policy

import (
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

func TestAReviewSaysWhenOnlyAJobWillDo(t *testing.T) {
	anywhere, inJobs := spec{Modules: []string{repo}}, spec{Modules: []string{repo}, RequireJob: true}
	for name, c := range map[string]struct {
		specs    []spec
		needsJob bool
	}{
		"every grant requires one": {[]spec{inJobs}, true},
		"one grant does not":       {[]spec{inJobs, anywhere}, false},
	} {
		got := Review(teamA(), named(c.specs...), &v1beta1.ModuleReviewSpec{Module: repo})
		if !got.Allowed || strings.Contains(got.Message, "runner.mode: Job") != c.needsJob {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
