package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/forge"
)

const (
	defaultInterval, minInterval = time.Minute, time.Second

	// pollTime bounds a poll. What is left over is taken up by the next.
	pollTime = 5 * time.Minute

	// After a failure the wait doubles, from firstBackoff up to maxBackoff.
	firstBackoff, maxBackoff = 10 * time.Second, 5 * time.Minute

	// moment is the wait for something that is about to happen.
	moment = time.Second
)

// errUnsettled means that some Workspace has yet to say what it follows.
var errUnsettled = errors.New("a Workspace has yet to be reconciled")

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	planner := &v1beta1.BranchPlanner{}
	switch err := r.Live.Get(ctx, req.NamespacedName, planner); {
	case kerrors.IsNotFound(err), err == nil && planner.DeletionTimestamp != nil:
		r.end(req.NamespacedName)
		return reconcile.Result{}, r.deleteRuns(ctx, req.NamespacedName)
	case err != nil:
		return reconcile.Result{}, err
	case planner.Labels[v1beta1.LabelShard] != r.Shard:
		r.end(req.NamespacedName)
		return reconcile.Result{}, nil
	}

	s := r.resume(planner)
	bounded, cancel := context.WithTimeout(ctx, pollTime)
	defer cancel()
	targets, err := s.poll(bounded)
	if errors.Is(err, errUnsettled) || ctx.Err() != nil {
		return reconcile.Result{RequeueAfter: moment}, nil
	}
	wait := s.schedule(err)
	return reconcile.Result{RequeueAfter: wait}, s.saveStatus(ctx, planner, targets, err)
}

func (s *session) interval() time.Duration {
	d, _ := time.ParseDuration(string(s.planner.Spec.Interval)) // The schema has checked it.
	return max(cmp.Or(d, defaultInterval), minInterval)
}

// backoff returns the wait after a number of failures in a row.
func (s *session) backoff(failures int) time.Duration {
	return min(min(s.interval(), firstBackoff)<<min(failures-1, 10), max(s.interval(), maxBackoff))
}

// schedule returns the time until the next look.
func (s *session) schedule(err error) time.Duration {
	if err != nil {
		s.failures++
		wait := s.backoff(s.failures)
		if limit, ok := errors.AsType[*forge.RateLimitError](err); ok {
			wait = max(time.Until(limit.Until), moment)
		}
		s.due = time.Time{}
		return wait
	}
	s.failures = 0
	next := s.due
	for _, p := range s.pulls {
		if !p.recheck.IsZero() && p.recheck.Before(next) {
			next = p.recheck
		}
	}
	return max(time.Until(next), time.Millisecond)
}

// poll serves all pull requests if that is due, and otherwise those with news. It
// returns how many Workspaces follow the repository. One pull request's trouble is no error.
func (s *session) poll(ctx context.Context) (int, error) {
	if err := s.connect(ctx); err != nil {
		return 0, err
	}
	workspaces, err := s.workspaces(ctx)
	if err != nil {
		return 0, err
	}
	all := !time.Now().Before(s.due)
	if all {
		if err := cmp.Or(s.greet(ctx), s.load(ctx)); err != nil {
			return 0, err
		}
	}
	l, dirty := s.linked(), s.takeDirty()
	open, err := l.PullRequests(ctx)
	if err != nil {
		return 0, err
	}
	open = slices.DeleteFunc(open, func(pr forge.PullRequest) bool { return pr.Fork && !s.planner.Spec.AllowForks })
	s.dropClosed(ctx, open)
	addresses := l.addresses()
	targets := slices.DeleteFunc(workspaces, func(t target) bool {
		_, ours := among(addresses, *t.Source)
		return !ours
	})
	for _, pr := range open {
		s.pull(pr.Number).follow(pr, s.inheriting)
	}
	s.inheriting = false

	// Those that have waited longest come first, or a rate limit would starve the same ones each time.
	slices.SortStableFunc(open, func(a, b forge.PullRequest) int { return s.pulls[a.Number].served.Compare(s.pulls[b.Number].served) })
	for _, pr := range open {
		p := s.pulls[pr.Number]
		if !all && !dirty[pr.Number] && (p.recheck.IsZero() || p.recheck.After(time.Now())) {
			continue
		}
		p.served, p.recheck = time.Now(), time.Time{}
		if p.trouble = p.serve(ctx, l, targets); stopsAll(p.trouble) {
			return 0, p.trouble
		}
	}
	if all {
		s.due = time.Now().Add(s.interval())
	}
	return len(targets), nil
}

func stopsAll(err error) bool {
	_, limited := errors.AsType[*forge.RateLimitError](err)
	return limited || errors.Is(err, forge.ErrCredentials) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// dropClosed leaves nothing of the pull requests that are no longer open.
func (s *session) dropClosed(ctx context.Context, open []forge.PullRequest) {
	closed := maps.Clone(s.pulls)
	for _, pr := range open {
		delete(closed, pr.Number)
	}
	for number, p := range closed {
		p.PullRequest, p.recheck = forge.PullRequest{Number: number}, time.Time{}
		if p.trouble = p.keepOnly(ctx, nil); p.trouble == nil {
			delete(s.pulls, number)
		}
	}
}

// trouble returns that of the first pull request that has any.
func (s *session) trouble() error {
	for _, number := range slices.Sorted(maps.Keys(s.pulls)) {
		if err := s.pulls[number].trouble; err != nil {
			return fmt.Errorf("pull request %d: %w", number, err)
		}
	}
	return nil
}
