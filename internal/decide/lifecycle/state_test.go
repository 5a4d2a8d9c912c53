package lifecycle

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// expectRefusal takes an empty phrase for no error.
func expectRefusal(t *testing.T, err error, phrase string) {
	t.Helper()
	if (err == nil) != (phrase == "") || err != nil && (run.ClassOf(err) != run.Blocked || !strings.Contains(err.Error(), phrase)) {
		t.Errorf("got the error %v, want %q", err, phrase)
	}
}

func TestCheckState(t *testing.T) {
	var (
		builtIn, renamed = run.Location{Address: "a"}, run.Location{Address: "b"}
		bucket, other    = run.Location{Backend: "s3", Address: "c"}, run.Location{Backend: "s3", Address: "d"}

		ours    = run.StateSummary{Lineage: "ours", Serial: 5, Resources: 2}
		older   = run.StateSummary{Lineage: "ours", Serial: 4, Resources: 2}
		foreign = run.StateSummary{Lineage: "foreign", Serial: 9, Resources: 1}
		none    = run.StateSummary{}
	)
	at := func(l run.Location, s run.StateSummary) run.FoundState {
		return run.FoundState{Location: l, State: run.State{Summary: s}}
	}
	applied := func(l run.Location, s run.StateSummary) record.Record {
		return record.Record{State: record.State{Location: l, Summary: s}, Snapshot: &record.Snapshot{}}
	}
	adopted := applied(bucket, ours)
	Orphan(&adopted)
	Adopt(&adopted, record.Owner{})
	restored := applied(bucket, ours)
	restored.Owner = &record.Owner{}
	Adopt(&restored, record.Owner{UID: "new"})

	for name, c := range map[string]struct {
		record           record.Record
		found            run.FoundState
		require, destroy bool
		want             string
	}{
		"a first run":                      {found: at(builtIn, none)},
		"a state made elsewhere":           {found: at(bucket, foreign), require: true},
		"the same state":                   {record: applied(bucket, ours), found: at(bucket, ours)},
		"a missing state":                  {record: applied(bucket, ours), found: at(bucket, none), want: "is missing"},
		"a missing state on destroy":       {record: applied(bucket, ours), found: at(bucket, none), destroy: true, want: "is missing"},
		"another lineage":                  {record: applied(bucket, ours), found: at(bucket, foreign), want: "another lineage"},
		"a move with the state":            {record: applied(builtIn, ours), found: at(bucket, ours)},
		"a move without it":                {record: applied(bucket, ours), found: at(other, none), want: "does not hold it"},
		"a move to an older copy":          {record: applied(bucket, ours), found: at(other, older), want: "does not hold it"},
		"a new name for built-in state":    {record: applied(builtIn, ours), found: at(renamed, ours), want: "does not hold it"},
		"a move with nothing to lose":      {record: applied(bucket, none), found: at(other, none)},
		"a new owner takes what is there":  {record: adopted, found: at(bucket, foreign)},
		"but only at the same address":     {record: adopted, found: at(builtIn, none), want: "does not hold it"},
		"and not after a restore":          {record: restored, found: at(bucket, none), want: "is missing"},
		"a state that was rolled back":     {record: applied(bucket, ours), found: at(bucket, older), want: "gone back"},
		"required and absent":              {found: at(bucket, none), require: true, want: "requireExistingState"},
		"required by a new owner":          {record: adopted, found: at(bucket, none), require: true, want: "requireExistingState"},
		"required, and emptied by an edit": {record: applied(bucket, none), found: at(bucket, none), require: true},
		"resources in default":             {found: run.FoundState{Location: bucket, DefaultResources: 3}, want: `"default"`},
	} {
		t.Run(name, func(t *testing.T) {
			o := &Order{Step: Step{Destroy: c.destroy}, Facts: Facts{Inputs: &run.Inputs{}, Rules: Rules{RequireExistingState: c.require}}}
			expectRefusal(t, CheckState(&c.record, o, c.found), c.want)
		})
	}
}

func TestAChangeOfDefaultEngineIsRefusedWhileThereAreResources(t *testing.T) {
	r := &record.Record{State: record.State{Engine: "Terraform"}}
	tofu := &run.Inputs{Engine: run.Engine{Name: "OpenTofu"}}
	expectRefusal(t, CheckEngine(r, tofu), "")
	r.State.Summary.Resources = 1
	expectRefusal(t, CheckEngine(r, tofu), "engine.name")
	expectRefusal(t, CheckEngine(r, &run.Inputs{Engine: run.Engine{Name: "Terraform"}}), "")
}

func TestCheckImport(t *testing.T) {
	incoming := run.StateSummary{Lineage: "a", Serial: 5, Resources: 1}
	for present, want := range map[run.StateSummary]string{
		{}:                                      "",
		{Lineage: "b", Serial: 9}:               "",
		{Lineage: "a", Serial: 5, Resources: 3}: "",
		{Lineage: "a", Serial: 6, Resources: 3}: "newer",
		{Lineage: "b", Serial: 1, Resources: 3}: "another lineage",
	} {
		expectRefusal(t, CheckImport(incoming, run.StateSummary{}, present), want)
	}
}

func stateOf(serial, size int) run.State {
	return run.State{Summary: run.StateSummary{Serial: int64(serial)}, Content: &blob.Blob{Digest: strconv.Itoa(serial), Size: size}}
}

func TestWhichVersionsAreKept(t *testing.T) {
	runs := func(r *record.Record, from, to, size int) {
		for n := from; n <= to; n++ {
			RecordCheckpoint(r, "run "+strconv.Itoa(n), run.Checkpoint{State: new(stateOf(n, size))}, noon)
		}
	}
	lateRuns := func(r *record.Record, from, to int) {
		for n := from; n <= to; n++ {
			RecordLateCheckpoint(r, "run "+strconv.Itoa(n), run.Checkpoint{State: new(stateOf(n, maxVersionBytes))}, noon)
		}
	}
	for name, c := range map[string]struct {
		history func(*record.Record)
		serials []int64
		current int64
	}{
		"the last ten":              {func(r *record.Record) { runs(r, 1, 12, 1) }, []int64{12, 11, 10, 9, 8, 7, 6, 5, 4, 3}, 12},
		"fewer when they are large": {func(r *record.Record) { runs(r, 1, 6, maxVersionBytes/3) }, []int64{6, 5, 4}, 6},
		"two however large":         {func(r *record.Record) { runs(r, 1, 4, 2*maxVersionBytes) }, []int64{4, 3}, 4},
		"one for each run": {func(r *record.Record) {
			runs(r, 1, 2, 1)
			RecordCheckpoint(r, "run 2", run.Checkpoint{State: new(stateOf(3, 1))}, noon)
		}, []int64{3, 1}, 3},
		"none for the same content": {func(r *record.Record) {
			runs(r, 1, 1, 1)
			RecordCheckpoint(r, "run 2", run.Checkpoint{State: new(stateOf(1, 1))}, noon)
		}, []int64{1}, 1},
		"the current beside late ones": {func(r *record.Record) { runs(r, 1, 1, 1); lateRuns(r, 2, 5) }, []int64{5, 4, 1}, 1},
		"a late one beside its run's": {func(r *record.Record) {
			runs(r, 1, 1, 1)
			RecordLateCheckpoint(r, "run 1", run.Checkpoint{State: new(stateOf(2, 1))}, noon)
		}, []int64{2, 1}, 1},
		"no late one that is known": {func(r *record.Record) {
			runs(r, 1, 2, 1)
			lateRuns(r, 1, 1)
			RecordLateCheckpoint(r, "run 3", run.Checkpoint{State: nil}, noon)
		}, []int64{2, 1}, 2},
		"one that is yet to be pushed": {func(r *record.Record) {
			RecordCheckpoint(r, "run 1", run.Checkpoint{Unpushed: new(stateOf(1, 1))}, noon)
			runs(r, 2, 5, maxVersionBytes)
		}, []int64{5, 4, 1}, 5},
	} {
		r := &record.Record{}
		c.history(r)
		var serials []int64
		for _, v := range r.Versions {
			serials = append(serials, v.Summary.Serial)
		}
		if current := r.Version(r.State.Current).Summary; !slices.Equal(serials, c.serials) || current.Serial != c.current || r.State.Summary != current {
			t.Errorf("%s: got %v with %d in use, want %v with %d", name, serials, current.Serial, c.serials, c.current)
		}
	}
}

func TestEntriesMustContinueTheJournalAndStayWithinItsLimits(t *testing.T) {
	small, large := &blob.Blob{Size: 1}, &blob.Blob{Size: maxJournalBytes}
	for promise, c := range map[string]struct {
		stored []*blob.Blob
		add    run.JournalAppend
		ok     bool
	}{
		"the first segment":         {nil, run.JournalAppend{Segment: small}, true},
		"a further segment":         {[]*blob.Blob{small}, run.JournalAppend{Keep: 1, Segment: small}, true},
		"the same append once more": {[]*blob.Blob{small, small}, run.JournalAppend{Keep: 1, Segment: small}, true},
		"a gap":                     {[]*blob.Blob{small}, run.JournalAppend{Keep: 2, Segment: small}, false},
		"a negative number":         {[]*blob.Blob{small}, run.JournalAppend{Keep: -1, Segment: small}, false},
		"too many bytes":            {[]*blob.Blob{large}, run.JournalAppend{Keep: 1, Segment: small}, false},
		"too many segments":         {slices.Repeat([]*blob.Blob{small}, maxSegments), run.JournalAppend{Keep: maxSegments, Segment: small}, false},
	} {
		r := &record.Record{WriteAhead: &run.WriteAhead{Segments: c.stored}}
		if err := CheckEntries(r.WriteAhead, &c.add); (err == nil) != c.ok {
			t.Errorf("%s: got %v", promise, err)
		}
		RecordCheckpoint(r, "lease", run.Checkpoint{Entries: &c.add}, time.Time{})
		if c.ok && len(r.WriteAhead.Segments) != c.add.Keep+1 {
			t.Errorf("%s: the record has %d segments", promise, len(r.WriteAhead.Segments))
		}
	}
}
