package queue

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestAnApplyCommitsAsItGoes(t *testing.T) {
	onBench(t, 1, func(t *testing.T, b *bench) {
		c := b.applying("a/db")
		if r := b.record("a/db"); r.Snapshot == nil || r.Journal == nil || len(r.StartedPlans) != 1 {
			t.Fatalf("before anything is made, the record is %+v", r)
		}
		pass(progressEvery)
		progress := run.Progress{Done: 3, Total: 17}
		must(t, c.emit(run.Event{State: state(1), Progress: &progress}))
		b.wantState("a/db", 1)
		if b.wantReport(v1beta1.RunRunning, "3 of 17"); b.Activity(idOf("a/db")).Progress != progress {
			t.Error("the Workspace is not told of the progress")
		}

		c.end(run.Result{State: state(2), StateComplete: true}, nil)
		if r := b.wantState("a/db", 2); r.Applied == nil || r.Lease != nil || r.Plan != nil || r.Journal != nil || len(r.Versions) != 1 {
			t.Errorf("afterwards the record is %+v", r)
		}
	})
}

func TestACheckThatFindsNothingLeavesNoTrace(t *testing.T) {
	onBench(t, 1, func(t *testing.T, b *bench) {
		c := b.applying("a/db")
		c.end(run.Result{State: state(1), StateComplete: true}, nil)
		before, reports := b.record("a/db"), len(b.reports)

		c = b.begin(check, "a/db")
		must(t, c.emit(run.Event{Found: &run.FoundState{State: *state(1)}}))
		pass(leaseTime)
		c.end(nothingToDo, nil)
		if b.record("a/db").ResourceVersion != before.ResourceVersion || len(b.reports) != reports {
			t.Error("it wrote the record, or a report")
		}
		if !b.Activity(idOf("a/db")).LastCheck.Equal(time.Now()) {
			t.Error("it is due again")
		}
	})
}

func TestATimeoutIsAFailureWithTheStateSaved(t *testing.T) {
	onBench(t, 1, func(t *testing.T, b *bench) {
		c := b.applying("a/db")
		if pass(timeout); !errors.Is(c.interrupted(), errTimeout) {
			t.Fatalf("the run has %v", c.interrupted())
		}
		// The lease has to last while the engine winds up.
		if pass(2 * leaseTime); time.Since(b.record("a/db").Lease.Renewed) > leaseTime/4 {
			t.Error("the lease is no longer renewed")
		}
		c.end(run.Result{State: state(1), StateComplete: true}, errEngine)
		b.wantReport(v1beta1.RunInterrupted, "timeout of 1h0m0s. The state is saved.")
		if b.wantState("a/db", 1).Failure == nil {
			t.Error("it would be tried again with no pause")
		}
	})
}

func TestAStateThatItsBackendRefusedIsKeptUntilItIsPushed(t *testing.T) {
	onBench(t, 1, func(t *testing.T, b *bench) {
		b.applying("a/db").end(run.Result{Unpushed: state(1)}, errEngine)
		b.wantReport(v1beta1.RunFailed, "safe in the store")
		c := b.begin(edit, "a/db")
		if c.req.Unpushed == nil || c.req.Unpushed.Digest != state(1).Content.Digest {
			t.Fatalf("the next run is given %+v", c.req.Unpushed)
		}
		must(t, c.emit(run.Event{Pushed: true, State: &run.State{Summary: state(1).Summary}}))
		if s := b.record("a/db").State; s.Unpushed != 0 || s.Summary != state(1).Summary {
			t.Errorf("the state is %+v", s)
		}
	})
}

func TestASecondClaimantOfAnAddressIsBlocked(t *testing.T) {
	onBench(t, 2, func(t *testing.T, b *bench) {
		found := run.Event{Found: &run.FoundState{Location: run.Location{Backend: "s3", Address: "bucket"}}}
		first, second := b.begin(edit, "a/db"), b.begin(edit, "b/db")
		must(t, first.emit(found))
		if err := second.emit(found); run.ClassOf(err) != run.Blocked || !strings.Contains(err.Error(), "a/db") {
			t.Errorf("the second got %v", err)
		}
		must(t, first.emit(found))
		b.change("a/db", lifecycle.Orphan)
		must(t, second.emit(found))
	})
}

func TestStateActions(t *testing.T) {
	type spec = v1beta1.WorkspaceActionSpec
	for name, c := range map[string]struct {
		spec spec

		// before and after are the content of the action's Secret.
		before, after []byte

		refusal string
		serial  int
	}{
		"export":                    {spec: spec{Type: "ExportState"}, after: stateFile("ours", 2), serial: 2},
		"export a version":          {spec: spec{Type: "ExportState", Version: 1}, after: stateFile("ours", 1), serial: 2},
		"restore":                   {spec: spec{Type: "RestoreState", Version: 1}, serial: 1},
		"restore an absent one":     {spec: spec{Type: "RestoreState", Version: 9}, refusal: "no version 9", serial: 2},
		"import":                    {spec: spec{Type: "ImportState"}, before: stateFile("ours", 3), serial: 3},
		"import with a BOM":         {spec: spec{Type: "ImportState"}, before: append([]byte("\ufeff"), stateFile("ours", 3)...), serial: 3},
		"import an older one":       {spec: spec{Type: "ImportState"}, before: stateFile("ours", 1), refusal: "newer", serial: 2},
		"force an older one":        {spec: spec{Type: "ImportState", Force: true}, before: stateFile("ours", 1), serial: 1},
		"import another lineage":    {spec: spec{Type: "ImportState"}, before: stateFile("other", 9), refusal: "lineage", serial: 2},
		"import what is no state":   {spec: spec{Type: "ImportState", Force: true}, before: []byte("{"), refusal: "not a whole state", serial: 2},
		"unlock the built-in state": {spec: spec{Type: "ForceUnlock"}, refusal: "built-in", serial: 2},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, 1, func(t *testing.T, b *bench) {
				for serial := 1; serial <= 2; serial++ {
					b.applying("a/db").end(run.Result{State: state(serial), StateComplete: true}, nil)
				}
				b.secret = c.before
				b.submit(lifecycle.Step{Verb: lifecycle.Act, Action: &lifecycle.Action{UID: "action", Spec: c.spec}}, "a/db")
				for _, call := range b.running() {
					call.end(run.Result{}, call.emit(run.Event{Found: &run.FoundState{State: *state(2)}}))
				}

				r := b.wantState("a/db", c.serial)
				if o := r.Outcome("action"); o == nil || o.Failed != (c.refusal != "") || !strings.Contains(o.Message, c.refusal) || r.Lease != nil {
					t.Errorf("the outcome is %+v, and the lease %+v", o, r.Lease)
				}
				if c.after != nil && !bytes.Equal(b.secret, c.after) {
					t.Errorf("exported %s", b.secret)
				}
			})
		})
	}
}
