package lifecycle

import (
	"strings"
	"testing"
	"time"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestWhenAWorkspaceCanBePreviewed(t *testing.T) {
	now := time.Now()
	flux := func(includes bool) func(*Facts) {
		return func(f *Facts) {
			f.Inputs.Artifact = &run.Artifact{Object: "GitRepository a/b", Includes: includes}
		}
	}
	for name, c := range map[string]struct {
		edit  func(*Facts)
		class run.Class
		says  string
	}{
		"with a plan that waits":     {edit: func(*Facts) {}},
		"with one that may apply":    {func(f *Facts) { f.Rules.MayCreate = true }, run.Stale, "about to apply"},
		"with files in the folder":   {func(f *Facts) { f.Record.Plan.Saved.Partial = true }, run.Stale, "only in its folder"},
		"with files that Flux drops": {edit: flux(false)},
		"with files that Flux adds":  {flux(true), run.Blocked, "GitRepository a/b has spec.include"},
	} {
		f := &Facts{
			Now: now, Inputs: &run.Inputs{Source: &address.Address{Kind: address.Git}},
			Activity: Activity{Checks: FirstChecks(now, 0)}, Rules: Rules{Poll: time.Hour},
			Record: &record.Record{State: record.State{Location: run.Location{Address: "here"}}, Plan: &record.Plan{Made: now}},
		}
		c.edit(f)
		if err := CheckPreview(f); (err == nil) != (c.says == "") || err != nil && (run.ClassOf(err) != c.class || !strings.Contains(err.Error(), c.says)) {
			t.Errorf("%s: got %v, want %q of class %q", name, err, c.says, c.class)
		}
	}
}
