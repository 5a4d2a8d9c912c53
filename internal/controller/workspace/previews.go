package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/schedule/queue"
)

// Previews is what the controller offers to a branch planner. The zero value is
// ready to be put into Options.
type Previews struct {
	reconciler *Reconciler

	mu     sync.Mutex
	tracks map[queue.ID]Track
}

// A Track is the code that a Workspace follows, as of its last reconcile.
type Track struct {
	// Source has no login. It is nil unless the Workspace follows a ref of a git repository.
	Source *address.Address

	// Reach covers the paths of the repository that the code can load.
	Reach run.LoadablePaths

	// Basis changes with all but the commit that a preview's result depends on: the
	// inputs, the grants and the state. It is empty if the inputs have not been readable.
	Basis string

	seat queue.Seat
}

// Track returns a Workspace's, unless that has yet to be reconciled.
func (v *Previews) Track(id queue.ID) (t Track, known bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	t, known = v.tracks[id]
	return t, known
}

func (v *Previews) note(p *pass) {
	f, t := &p.facts, Track{seat: p.seat()}
	if in := f.Inputs; in != nil && !f.Deleting && in.FollowsSource() && in.Source.Kind == address.Git {
		t.Source = new(in.Source.WithoutLogin())
		if c := f.Record.Code; c != nil && c.Address == in.CodeAddress() && c.Requirements.Root != nil && c.Requirements.Root.Subdir == in.RootAddress().Subdir {
			t.Reach = c.LoadablePaths
		}
		t.Basis = run.Digest([]string{f.Digests.Desired, run.Digest(p.grants.All()), run.Digest(f.Record.State.Summary), string(f.Record.Salt)})[:16]
	} else if c := f.Record.Code; in == nil && !f.Deleting && c != nil && c.Requirements.Root != nil && c.Requirements.Root.Kind == address.Git && c.Requirements.Root.Mutable() &&
		p.ws.GetParameters().RemotePullPolicy != v1beta1.RemotePullIfNotPresent {
		t.Source, t.Reach = c.Requirements.Root, c.LoadablePaths
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.tracks == nil {
		v.tracks = map[queue.ID]Track{}
	}
	// One that is Blocked for a moment, or waits for Flux, still follows what it did.
	if _, known := v.tracks[p.id]; !known || f.Inputs != nil || f.Deleting {
		v.tracks[p.id] = t
	}
}

func (v *Previews) forget(id queue.ID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	delete(v.tracks, id)
}

// A Proposal is a pull request's head.
type Proposal struct {
	// Repository is where the planner has it, and Key, if set, opens that. A key may
	// not last, so it is asked for when the preview's turn comes.
	Repository address.Address
	Key        func(context.Context) (*address.Key, error)

	// Ref serves Commit. Changed are the paths that it changes, or nil for any.
	Ref, Commit string
	Changed     []string

	// Namespace is the planner's, and Config the one that it swaps in, if any.
	Namespace string
	Config    *xpv2.ProviderConfigReference
}

// Preview plans a proposal against a Workspace's state, when its turn comes. Of the
// result, Skipped, Report, Revision, Warning and Log count. An error of the class
// run.Stale passes by itself.
func (v *Previews) Preview(ctx context.Context, id queue.ID, proposal Proposal) (run.Result, error) {
	t, _ := v.Track(id)
	res, err := v.reconciler.preview(ctx, id, t.seat, &proposal)
	if errors.Is(err, errOtherSeat) {
		t.seat.Job = !t.seat.Job
		return v.reconciler.preview(ctx, id, t.seat, &proposal)
	}
	return res, err
}

// errOtherSeat has a preview queued against the other limit, which a swapped config may need.
var errOtherSeat = run.Stalef("The config's runner.mode has changed.")

func (r *Reconciler) preview(ctx context.Context, id queue.ID, seat queue.Seat, proposal *Proposal) (run.Result, error) {
	return r.Queue.Preview(ctx, id, seat, func(ctx context.Context) (run.Request, time.Duration, error) {
		p, err := r.newPass(ctx, id)
		if err == nil {
			p.confirming = true
			err = p.gather(ctx)
		}
		if err != nil {
			return run.Request{}, 0, run.Stalef("The Workspace cannot be read: %s.", err)
		}
		req, err := p.previewRequest(ctx, proposal)
		if err == nil && (req.Inputs.Config.Job != nil) != seat.Job {
			err = errOtherSeat
		}
		return req, p.facts.Rules.Timeout, err
	})
}

// previewable says why a Workspace has no state to plan against, if that is so.
func previewable(f *lifecycle.Facts) error {
	switch r := f.Record; {
	case f.Blocked+f.Foreign != "":
		return run.Blockedf(reason.PreviewImpossible, "The Workspace is Blocked: %s", f.Blocked+f.Foreign)
	case f.Paused:
		return run.Blockedf(reason.PreviewImpossible, "The Workspace is paused, so nothing runs for it.")
	case f.Inputs == nil || f.Deleting || f.Inputs.Source == nil || r.Lease != nil || r.State.Unpushed != 0:
		return run.Stalef("The Workspace is busy. %s", f.Waiting)
	case applyIsNext(f):
		return run.Stalef("The Workspace is about to apply a plan.")
	case r.Plan != nil && r.Plan.Saved.Partial:
		return run.Stalef("The Workspace's pending plan needs files that are only in its folder, which a preview would clear. Have that plan applied first.")
	case f.Inputs.Artifact != nil && slices.ContainsFunc(f.Inputs.Artifact.TenantCode, func(field string) bool { return strings.HasSuffix(field, "include") }):
		return run.Blockedf(reason.PreviewImpossible, "%s has spec.include, which a preview cannot follow, since it fetches from git. Call the other repository as a module.", f.Inputs.Artifact.Object)
	case r.State.Location.Address == "" && r.Failure == nil:
		return run.Stalef("The Workspace has yet to make its first plan.")
	case r.State.Location.Address == "":
		return run.Blockedf(reason.PreviewImpossible, "The Workspace has never got as far as its state: %s", r.Failure.Message)
	}
	return nil
}

// applyIsNext keeps a preview from taking the folder between a plan and its apply.
func applyIsNext(f *lifecycle.Facts) bool {
	next := lifecycle.Decide(*f).Step
	return next != nil && next.Verb == lifecycle.Apply
}

func (p *pass) previewRequest(ctx context.Context, proposal *Proposal) (run.Request, error) {
	f := &p.facts
	if err := previewable(f); err != nil {
		return run.Request{}, err
	}
	in := *f.Inputs
	if !policy.SameRepository(proposal.Repository, *in.Source) {
		return run.Request{}, run.Stalef("The Workspace no longer follows this repository.")
	}
	var err error
	if ref := proposal.Config; ref != nil {
		if in.Config, err = p.resolver().Config(ctx, p.ws, ref.Kind, ref.Name); err != nil {
			return run.Request{}, run.Rewordf(err, "The BranchPlanner's providerConfigRef: %s", err)
		}
	}
	if err := p.checkSandbox(&in); err != nil {
		return run.Request{}, err
	}
	order := lifecycle.Order{Step: lifecycle.Step{Verb: lifecycle.Plan}, Facts: *f}
	if order.Grants, err = p.grants.CheckPreview(&in, f.Inputs); err != nil {
		return run.Request{}, err
	}
	order.Inputs = &in

	preview := &run.Preview{Source: *in.Source, Commit: proposal.Commit, Changed: proposal.Changed, Location: f.Record.State.Location}
	// A tenant can read what its own config fetches with.
	if proposal.Key != nil && (in.Config.Shared || proposal.Namespace == p.tenant.Namespace) {
		if preview.Key, err = proposal.Key(ctx); err != nil {
			return run.Request{}, run.Stalef("The BranchPlanner has no token with which to fetch: %s.", err)
		}
		preview.Source = proposal.Repository
	}
	preview.Source.Ref, preview.Source.Subdir = proposal.Ref, in.Source.Subdir
	return order.PreviewRequest(preview), nil
}
