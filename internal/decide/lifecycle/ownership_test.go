package lifecycle

import (
	"testing"

	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestWhenAWorkspaceWantsTheRecordOfItsName(t *testing.T) {
	holding := func(lineage string, serial int64) *record.Record {
		return &record.Record{State: record.State{Summary: run.StateSummary{Lineage: lineage, Serial: serial, Resources: 1}}}
	}
	own, taken := holding("ours", 2), holding("ours", 2)
	taken.Owner = &record.Owner{}
	for name, c := range map[string]struct {
		facts      Facts
		records    Records
		hasActions bool
		want       bool
	}{
		"a new Workspace":                        {want: true},
		"not while it is being deleted":          {facts: Facts{Deleting: true}},
		"not while it is paused":                 {facts: Facts{Paused: true}},
		"unless an action brings a state":        {facts: Facts{Paused: true}, hasActions: true, want: true},
		"not if it has that record":              {records: Records{own, own}},
		"a new name, with nothing to lose":       {records: Records{Owned: &record.Record{}}, want: true},
		"not during a run":                       {facts: Facts{Activity: Activity{Running: &Step{}}}, records: Records{Owned: &record.Record{}}},
		"not under another process's lease":      {records: Records{Owned: &record.Record{Lease: &record.Lease{}}}},
		"not if its resources would be left":     {records: Records{Owned: own}},
		"a new name that has the same state":     {records: Records{own, holding("ours", 2)}, want: true},
		"not if that state is older":             {records: Records{own, holding("ours", 1)}},
		"not if that is another state":           {records: Records{own, holding("other", 9)}},
		"not if another Workspace owns that one": {records: Records{own, taken}},
	} {
		if got := c.facts.WantsNamedRecord(c.records, c.hasActions); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
