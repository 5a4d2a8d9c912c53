package planner

import (
	"cmp"
	"context"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/controller/planner/comment"
	"github.com/provideriac/provider-iac/internal/controller/workspace"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/schedule/queue"
)

// staleTries is how often a preview may come at the wrong moment before that is shown.
// The waits double from a moment, and add up to a minute.
const staleTries = 7

// A preview is one Workspace's, for one pull request.
type preview struct {
	history

	// run is the last result. A skipped one says only what was tried, and is never filed.
	run     *v1beta1.Run
	skipped bool

	// stored means that the API server may have a Run of this name, and filed that it has this one.
	stored, filed bool

	attempt  *attempt
	failures int
}

// An attempt is a preview under way. Its result is there once done is closed.
type attempt struct {
	cancel context.CancelFunc
	done   chan struct{}

	want    v1beta1.PreviewSpec
	run     *v1beta1.Run
	skipped bool
}

func (v *preview) stop() {
	if v.attempt != nil {
		v.attempt.cancel()
		v.attempt = nil
	}
}

// advance takes in results, starts the previews that are missing, and drops the
// others. Its error is about Runs, and is no reason to keep the rows back.
func (p *pull) advance(ctx context.Context, targets []target) (rows []comment.Row, err error) {
	wanted := map[client.ObjectKey]bool{}
	for _, t := range targets {
		key := p.runKey(t)
		if wanted[key] = true; p.previews[key] == nil {
			p.previews[key] = &preview{}
		}
		v := p.previews[key]
		p.collect(v)
		row := comment.Row{Workspace: scope.Name(t.id), Claim: t.tenant.Claim, Run: key.String(), Status: &v1beta1.RunStatus{Result: v1beta1.RunRunning}}
		if !p.pursue(v, t) {
			rows = append(rows, row)
		} else if !v.skipped {
			row.Status = &v.run.Status
			rows = append(rows, row)
		}
		err = cmp.Or(err, p.file(ctx, key, v))
	}
	return rows, cmp.Or(err, p.keepOnly(ctx, wanted))
}

// collect takes in the result of an attempt that has ended.
func (p *pull) collect(v *preview) {
	a := v.attempt
	if a == nil {
		return
	}
	select {
	case <-a.done:
	default:
		return
	}
	v.stop()
	if a.run.Spec.Preview.Basis != "" {
		v.failures = 0
	} else {
		v.failures++
		v.retry = time.Now().Add(p.s.backoff(v.failures + 1))
		if v.run != nil && *v.run.Spec.Preview == *a.run.Spec.Preview && v.run.Status.Message == a.run.Status.Message {
			return // The same failure again is no news.
		}
	}
	v.run, v.skipped, v.filed = a.run, a.skipped, false
}

// pursue starts an attempt if one is due, and reports whether there is a result to show.
func (p *pull) pursue(v *preview, t target) (answered bool) {
	if v.basis != t.Basis {
		v.basis, v.steady = t.Basis, time.Now()
	}
	if v.run != nil && v.run.Spec.Preview.Commit != p.Head {
		v.run, v.failures = nil, 0
	}
	var last *v1beta1.PreviewSpec
	if v.run != nil {
		last = v.run.Spec.Preview
	}
	want := v1beta1.PreviewSpec{PullRequest: p.Number, URL: run.Truncate(p.URL, maxMessage), Commit: p.Head, Command: p.asked}
	if t.Basis != "" {
		want.Basis = run.Digest([]string{t.Basis, run.Digest(p.s.planner.Spec.ProviderConfigReference)})[:16]
	}
	if a := v.attempt; a != nil && a.want.Command < want.Command {
		v.stop()
	}
	n := decide(last, want, v.history, min(p.s.interval(), defaultInterval))
	switch {
	case n.trigger == "" || v.attempt != nil:
	case n.at.After(time.Now()):
		p.recheckAt(n.at)
	default:
		v.tried, v.attempt = want.Basis, p.start(t, want, n.trigger)
	}
	return n.answered
}

// start has a preview made, and the planner woken with its result.
func (p *pull) start(t target, want v1beta1.PreviewSpec, trigger string) *attempt {
	s, proposal, prose := p.s, p.proposal(t), t.reachesOnlyProse(*p.files)
	ctx, cancel := context.WithCancel(s.ctx)
	a := &attempt{cancel: cancel, done: make(chan struct{}), want: want, run: p.newRun(t, want, trigger)}
	go func() {
		result, err := s.persist(ctx, t.id, proposal)
		if ctx.Err() != nil {
			return
		}
		conclude(a.run, &result, err)
		// Only a run can tell whether a module reads some prose, and it seldom does.
		a.skipped = result.Skipped && err == nil || prose && err != nil && result.Revision == ""
		close(a.done)
		s.soil(want.PullRequest)
	}()
	return a
}

func (p *pull) proposal(t target) workspace.Proposal {
	s := p.s
	proposal := workspace.Proposal{Ref: p.Ref, Commit: p.Head, Namespace: s.key.Namespace, Config: s.planner.Spec.ProviderConfigReference}
	if !p.files.Truncated {
		proposal.Changed = p.files.Paths
	}
	l := s.linked()
	if proposal.Repository, _ = among(l.addresses(), *t.Source); strings.HasPrefix(proposal.Repository.Location, "http") {
		repository := proposal.Repository
		proposal.Key = func(ctx context.Context) (*address.Key, error) { return cmp.Or(s.linked(), l).gitKey(ctx, repository) }
	}
	return proposal
}

// persist tries a preview until it comes at the right moment, or has tried enough.
func (s *session) persist(ctx context.Context, id queue.ID, proposal workspace.Proposal) (run.Result, error) {
	for try := 1; ; try++ {
		result, err := s.Previews.Preview(ctx, id, proposal)
		if run.ClassOf(err) != run.Stale || try == staleTries {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(moment << (try - 1)):
		}
	}
}
