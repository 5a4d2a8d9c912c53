package job

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestWhatAPodIsSent(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	own, platforms := b.request(run.KindPlan, "").Inputs, shared(b.request(run.KindPlan, "")).Inputs
	for _, c := range []struct {
		name           string
		before, now    run.Inputs
		earlier, login bool
	}{
		{"a tenant's gets its own config's work", own, own, true, false},
		{"a tenant's gets nothing of another config's", platforms, own, false, false},
		{"the platform's gets all", own, platforms, true, true},
	} {
		req := b.request(run.KindPlan, "")
		req.Inputs, req.AppliedInputs = c.now, b.shelf.put(jsonOf(t, c.before))
		req.Code = &run.Code{Address: c.before.CodeAddress(), Origin: "git::private", Source: b.shelf.put("code"), Modules: b.shelf.put("modules"), Lock: b.shelf.put("lock")}
		anothers := b.shelf.put("another tenant's state")
		_, l, a := b.claimed(req)

		equal(t, c.name+": the login", strings.Contains(string(a.CLIConfig), platformLogin), c.login)
		equal(t, c.name+": the other settings", strings.Contains(string(a.CLIConfig), "disable_checkpoint"), true)
		equal(t, c.name+": the code's origin", strings.Contains(jsonOf(t, a), req.Code.Origin), c.earlier)
		for stored, want := range map[*blob.Blob]bool{req.AppliedInputs: c.earlier, req.Code.Source: c.earlier, req.Code.Modules: c.earlier, req.Code.Lock: true, anothers: false} {
			_, err := blob.Read(t.Context(), &remote{link: l}, stored)
			equal(t, c.name+": it can read "+stored.ID, err == nil, want)
			equal(t, c.name+": it is told of "+stored.ID, strings.Contains(jsonOf(t, a), stored.Digest), want)
		}
	}
}

func TestContentThatIsLostIsSoInThePodToo(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	req := b.request(run.KindPlan, "")
	req.State = &blob.Blob{ID: "lost", Chunks: 1}
	_, l, _ := b.claimed(req)
	if _, err := blob.Read(t.Context(), &remote{link: l}, req.State); !errors.Is(err, blob.ErrMissing) {
		t.Errorf("got %v", err)
	}
}

func TestSchemasPassOnlyBetweenOneOwnersPods(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	f, l, _ := b.claimed(b.request(run.KindPlan, ""))
	schemas := blob.Of([]byte("schemas"))
	once(t, l, pathOutcome, outcome{Result: run.Result{Code: &run.Code{}}, Schemas: schemas})
	_, err := f.wait()
	must(t, err)

	_, _, a := b.claimed(b.request(run.KindPlan, ""))
	equal(t, "the next pod's", a.Schemas, schemas)
	_, _, a = b.claimed(shared(b.request(run.KindPlan, "")))
	equal(t, "a shared config's", a.Schemas, nil)
	neighbour := *b
	neighbour.tenant = newBench(t).tenant
	_, _, a = neighbour.claimed(neighbour.request(run.KindPlan, ""))
	equal(t, "another tenant's", a.Schemas, nil)
}

func TestNonsenseIsNeverCommitted(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	f, l, _ := b.claimed(b.request(run.KindPlan, ""))
	wantError(t, send(t, l, 1, run.Event{Starting: true}), run.Failed, errNonsense.Error())
	once(t, l, pathOutcome, outcome{Result: run.Result{Code: &run.Code{Source: &blob.Blob{ID: "another's"}}}})
	res, err := f.wait()
	wantError(t, err, run.Failed, errNonsense.Error())
	equal(t, "the result", res, run.Result{MayHoldLock: true})
	equal(t, "the events", f.committed(), nil)
}

func TestTheEventsThatAPodMaySend(t *testing.T) {
	content := blob.Of([]byte("a"))
	plan, apply := run.Request{Kind: run.KindPlan}, run.Request{Kind: run.KindApply}
	for name, c := range map[string]struct {
		req          run.Request
		event        run.Event
		applying, ok bool
	}{
		"Found in a plan":                 {plan, run.Event{Found: &run.FoundState{}}, false, true},
		"Starting in an apply":            {apply, run.Event{Starting: true}, false, true},
		"a state and a journal after it":  {apply, run.Event{State: state("a"), Journal: content}, true, true},
		"a push that was asked for":       {run.Request{Kind: run.KindPlan, Unpushed: content}, run.Event{Pushed: true, State: &run.State{}}, false, true},
		"Starting in a plan":              {req: plan, event: run.Event{Starting: true}},
		"Starting in a preview":           {req: run.Request{Kind: run.KindPreview}, event: run.Event{Starting: true}},
		"Starting hidden behind Found":    {req: apply, event: run.Event{Starting: true, Found: &run.FoundState{}}},
		"a state in a plan":               {req: plan, event: run.Event{State: state("a")}},
		"a push that was not asked for":   {req: plan, event: run.Event{Pushed: true}},
		"a journal before Starting":       {req: apply, event: run.Event{Journal: content}},
		"an unpushed state before it":     {req: apply, event: run.Event{Unpushed: state("a")}},
		"an unpushed state with no bytes": {req: apply, event: run.Event{Unpushed: &run.State{}}, applying: true},
		"a lineage that fills the record": {req: plan, event: run.Event{Found: &run.FoundState{State: run.State{Summary: run.StateSummary{Lineage: strings.Repeat("a", 1000)}}}}},
		"an address that does":            {req: plan, event: run.Event{Found: &run.FoundState{Location: run.Location{Address: strings.Repeat("a", 1<<20)}}}},
		"another's stored state":          {req: apply, event: run.Event{State: &run.State{Content: &blob.Blob{ID: "other"}}}, applying: true},
	} {
		c.event.Waiting = new("The provider alone says this.")
		equal(t, name, checkEvent(&c.req, &c.event, c.applying) == nil, c.ok)
		equal(t, name+": what it waits for", c.event.Waiting, nil)
	}
}

func TestTheOutcomesThatAPodMaySend(t *testing.T) {
	given := shelf{}.put("code")
	plan, apply := run.Request{Kind: run.KindPlan, Code: &run.Code{Source: given}}, run.Request{Kind: run.KindApply}
	code := func(source blob.Blob) run.Result { return run.Result{Code: &run.Code{Source: &source}} }
	for name, c := range map[string]struct {
		req                  run.Request
		result               run.Result
		failed, applying, ok bool
	}{
		"code that it was given":     {req: plan, result: code(*given), ok: true},
		"code that it has":           {req: plan, result: code(*blob.Of([]byte("new"))), ok: true},
		"a failure with nothing":     {req: plan, failed: true, ok: true},
		"a skip that was allowed":    {req: run.Request{Kind: run.KindPlan, Plan: run.PlanRequest{OnlyIfChanged: true}}, result: run.Result{Skipped: true}, ok: true},
		"an apply's state":           {req: apply, result: run.Result{State: state("a")}, applying: true, ok: true},
		"other stored content":       {req: plan, result: code(blob.Blob{Digest: given.Digest, Size: given.Size, ID: "other", Chunks: 1})},
		"shared content by digest":   {req: plan, result: code(blob.Blob{Digest: blob.Sum([]byte("secret")), Shared: true})},
		"content under a wrong name": {req: plan, result: code(blob.Blob{Digest: given.Digest, Data: blob.Of([]byte("evil")).Data})},
		"content that is no gzip":    {req: plan, result: code(blob.Blob{Digest: blob.Sum(nil), Data: []byte{}})},
		"other content in a failure": {req: plan, result: run.Result{Outputs: &blob.Blob{ID: "other"}}, failed: true},
		"a provider with no grant":   {req: plan, result: run.Result{Code: &run.Code{Requirements: run.Requirements{StateOnlyProviders: []string{"example.com/a/b"}}}}},
		"more than a record holds":   {req: plan, result: run.Result{Code: &run.Code{LoadablePaths: make([]string, 1<<20)}}},
		"a large state":              {req: apply, result: run.Result{State: state(noise(1 << 20))}, applying: true, ok: true},
		"a plan with no code":        {req: plan},
		"a plan with no file":        {req: plan, result: run.Result{Code: &run.Code{}, Plan: &run.Plan{}}},
		"a skip that was not":        {req: plan, result: run.Result{Skipped: true}},
		"a pull with no state":       {req: run.Request{Kind: run.KindPull}},
		"an apply that never began":  {req: apply},
		"a state of one":             {req: apply, result: run.Result{State: state("a")}, failed: true},
		"an empty unpushed state":    {req: apply, result: run.Result{Unpushed: &run.State{}}, failed: true, applying: true},
	} {
		o := &outcome{Result: c.result}
		if c.failed {
			o.Error = &run.Error{Message: "It failed."}
		}
		equal(t, name, checkOutcome(&c.req, o, c.applying) == nil, c.ok)
	}
}

// noise does not compress.
func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return string(content)
}

func TestAnOutcomeCannotCountUnderAnotherConfig(t *testing.T) {
	req := run.Request{Kind: run.KindPlan, Inputs: run.Inputs{Config: run.Config{Kind: "ProviderConfig", Name: "team"}}}
	source := blob.Of([]byte("code"))
	source.ID, source.Chunks, source.Size = "another's", 3, 1
	o := &outcome{
		Result: run.Result{Code: &run.Code{Address: new(shared(req).Inputs).CodeAddress(), TenantCodeAllowed: true, Source: source}, Warning: strings.Repeat("a", 1<<20), Made: strings.Repeat("a", 1<<20), Skipped: true},
		Error:  &run.Error{Message: strings.Repeat("a", 1<<20)},
	}
	must(t, checkOutcome(&req, o, false))
	equal(t, "the code's address", o.Result.Code.Address, req.Inputs.CodeAddress())
	equal(t, "trusted with no grant", o.Result.Code.TenantCodeAllowed, false)
	equal(t, "a failure counts as a skip", o.Result.Skipped, false)
	equal(t, "the source", o.Result.Code.Source, blob.Of([]byte("code")))
	equal(t, "the texts are cut", max(len(o.Result.Warning), len(o.Error.Message)) < 2*maxText, true)
}
