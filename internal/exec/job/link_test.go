package job

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/install"
	"github.com/provideriac/provider-iac/internal/tf/providers"
)

func TestARepeatedEventCountsOnceAndGetsTheSameAnswer(t *testing.T) {
	t.Parallel()
	f, l := newBench(t).applying()
	stored := run.Event{State: state("1")}
	must(t, send(t, l, 1, run.Event{Starting: true}))
	must(t, send(t, l, 2, stored))
	must(t, send(t, l, 2, stored))
	equal(t, "the events", f.committed(), []run.Event{{Starting: true}, stored})

	f.lock.Lock()
	f.refusal = run.Stalef("No.")
	f.lock.Unlock()
	wantError(t, send(t, l, 3, stored), run.Stale, "No.")
	wantError(t, send(t, l, 3, stored), run.Stale, "No.")
	equal(t, "the number of events", len(f.committed()), 3)
}

func TestOnlyOneProcessGetsTheAssignment(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	_, l, _ := b.claimed(b.request(run.KindApply, ""))
	second := *l
	second.process = "another"
	equal(t, "a second process", <-once(t, &second, pathAssignment, nothing{}), stop)
	second.process = ""
	equal(t, "one with no name", <-once(t, &second, pathAssignment, nothing{}), stop)
	equal(t, "the first, whose answer was lost", <-once(t, l, pathAssignment, nothing{}), taken)
}

func TestAnOutcomeIsAcknowledgedOnlyOnceItIsCommitted(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for committed, want := range map[bool]answer{true: taken, false: tryAgain} {
		f, l := b.applying()
		out := outcome{Result: run.Result{State: state("1")}, Error: &run.Error{Class: run.Protected, Message: "It failed."}}
		answered := once(t, l, pathOutcome, out)
		res, err := f.wait()
		equal(t, "the result beside an error", res, out.Result)
		wantError(t, err, run.Protected, "It failed.")
		equal(t, "the Job before the commit", b.exists(b.tenant, f.name, &batchv1.Job{}), true)

		b.Release(f.name, committed)
		equal(t, "the answer", <-answered, want)
		equal(t, "the Job afterwards", b.exists(b.tenant, f.name, &batchv1.Job{}), !committed)
	}
}

func TestAnApplyOutlivesItsProvider(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	f, l := b.applying()
	orders := once(t, l, pathOrders, nothing{})
	f.interrupt(run.HandoverCause("it was shutting down"))
	if _, err := f.wait(); !errors.Is(err, run.ErrDetached) {
		t.Fatalf("got %v, want the run detached", err)
	}
	stored := numbered{Number: 2, Event: run.Event{State: state("1")}}
	equal(t, "the orders", <-orders, tryAgain)
	equal(t, "an event", <-once(t, l, pathEvent, stored), tryAgain)
	b.Release(f.name, false)
	equal(t, "an outcome", <-once(t, l, pathOutcome, outcome{}), tryAgain)
	equal(t, "the events that the first took", len(f.committed()), 1)

	next := b.successor()
	l.url = next.URL
	equal(t, "a successor that has yet to resume", <-once(t, l, pathEvent, stored), tryAgain)
	req := next.request(run.KindApply, "")
	req.Job, req.Resume = f.name, true
	resumed := next.start(req)
	must(t, send(t, l, 1, run.Event{Starting: true})) // As if its answer had been lost.
	must(t, send(t, l, stored.Number, stored.Event))
	equal(t, "the events that the successor took", resumed.committed(), []run.Event{stored.Event})
	equal(t, "a pod that would start afresh", <-once(t, l, pathAssignment, nothing{}), stop)

	out := outcome{Result: run.Result{State: state("2"), StateComplete: true}}
	answered := once(t, l, pathOutcome, out)
	res, err := resumed.wait()
	must(t, err)
	equal(t, "the result", res, out.Result)
	next.Release(f.name, true)
	equal(t, "the answer", <-answered, taken)
	equal(t, "the Job afterwards", b.exists(b.tenant, f.name, &batchv1.Job{}), false)
}

func TestAnyOtherInterruptReachesThePod(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	applying, applyLink := b.applying()
	applying.interrupt(errors.New("it reached its timeout"))
	unstarted, unstartedLink, _ := b.claimed(b.request(run.KindApply, ""))
	unstarted.interrupt(run.HandoverCause("it was shutting down"))

	for f, l := range map[*flight]*link{applying: applyLink, unstarted: unstartedLink} {
		got, err := ask[orders](t.Context(), l, pathOrders, nothing{})
		must(t, err)
		equal(t, "the orders", got, orders{Interrupt: true})
		once(t, l, pathOutcome, outcome{Error: &run.Error{Message: "Stopped."}})
		_, err = f.wait()
		wantError(t, err, run.Failed, "Stopped.")
	}
}

func TestAPodThatDiesLeavesWhatItsJournalSays(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	f, l := b.applying()
	journal, err := blob.OfJSON(run.Journal{{Address: "a.made", Stage: run.Finished, Created: true}, {Address: "a.begun", Stage: run.Started}})
	must(t, err)
	must(t, send(t, l, 2, run.Event{Journal: journal}))
	must(t, b.Client.Delete(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: b.tenant, Name: f.name}}))

	res, err := f.wait()
	wantError(t, err, run.Interrupted, "pod was deleted")
	equal(t, "the result", res, run.Result{Made: "a.made", InFlight: "a.begun", MayHoldLock: true})
}

func TestAnApplyThatDiedUnseenMayHaveMadeAllThatItPlanned(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	req := b.request(run.KindApply, "")
	req.Resume, req.Journal = true, b.shelf.put(jsonOf(t, run.Journal{
		{Address: "a.made", Action: run.Create, Stage: run.Finished, Created: true},
		{Address: "a.next", Action: run.Create, Stage: run.Planned},
		{Address: "a.changed", Action: run.Update, Stage: run.Planned},
	}))
	res, err := b.start(req).wait()
	wantError(t, err, run.Interrupted, "pod was deleted")
	equal(t, "made, and in flight", []string{res.Made, res.InFlight}, []string{"a.made", "a.next"})
	journal, err := blob.ReadJSON[run.Journal](t.Context(), b.shelf, res.Journal)
	must(t, err)
	equal(t, "what the next plan looks for in the state", journal.Made(), []string{"a.made", "a.next"})
}

func TestAnApplyThatIsCutOffIsNotGivenUp(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	f, _ := b.applying()
	s := newSession(t.Context(), run.Request{Kind: run.KindApply, Job: f.name, Resume: true}, func(run.Event) error { return nil })
	s.namespace = b.tenant
	w := &watch{Executor: b.Executor, session: s}
	for silence, excused := range map[time.Duration]bool{0: false, 2 * silentFor: true} {
		w.looked = time.Time{}
		s.heard.Store(time.Now().Add(-silence).UnixNano())
		equal(t, "its fate", w.look(), nil)
		equal(t, fmt.Sprint("excused after ", silence), w.excused(), excused)
		equal(t, "excused twice for one silence", w.excused(), false)
	}
}

func TestAPodMakesOneLargeCallAtATime(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	f, l := b.applying()
	equal(t, "a large question", <-once(t, l, pathBlob, strings.Repeat("a", maxQuestion)), stop)
	first := once(t, l, pathOutcome, outcome{})
	_, err := f.wait()
	must(t, err)
	equal(t, "a second call", <-once(t, l, pathOutcome, outcome{}), tryAgain)
	b.Release(f.name, true)
	equal(t, "the first", <-first, taken)
}

func TestAPodGetsTheEngineAndNoOtherFile(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	_, l, _ := b.claimed(b.request(run.KindPlan, ""))
	wanted := providers.Request{Providers: map[string]string{"example.com/a/b": ""}}
	_, err := ask[providers.Result](t.Context(), l, pathProviders, wanted)
	wantError(t, err, run.Failed, errNonsense.Error())

	binary, err := ask[install.Binary](t.Context(), l, pathEngine, nothing{})
	must(t, err)
	start := make([]byte, len(filepath.Base(binary.Path)))
	must(t, post(t.Context(), l, pathFiles, binary.Path, func(r io.Reader) error {
		_, err := io.ReadFull(r, start)
		return err
	}))
	equal(t, "the archive's first name", string(start), "tofu")

	private := filepath.Join(t.TempDir(), "private")
	must(t, os.WriteFile(private, nil, 0o600))
	for _, path := range []string{"", private, filepath.Dir(binary.Path)} {
		equal(t, "a call for "+path, <-once(t, l, pathFiles, path), stop)
	}
	_, err = ask[providers.Result](t.Context(), l, pathProviders, wanted)
	equal(t, "the class of a call for a provider with no grant", run.ClassOf(err), run.Refused)
}
