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

	// pollTimeout bounds a poll. The next poll continues with the pull requests that are left.
	pollTimeout = 5 * time.Minute

	// After a failure the wait doubles, from firstBackoff up to maxBackoff.
	firstBackoff, maxBackoff = 10 * time.Second, 5 * time.Minute

	// shortWait is the wait for something that is about to happen.
	shortWait = time.Second
)

// errNotReconciled means that a Workspace's source is not known yet, so the poll has to wait.
var errNotReconciled = errors.New("a Workspace has yet to be reconciled")

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	planner := &v1beta1.BranchPlanner{}
	err := r.Live.Get(ctx, req.NamespacedName, planner)
	switch {
	case kerrors.IsNotFound(err), err == nil && planner.DeletionTimestamp != nil:
		r.dropState(req.NamespacedName)
		return reconcile.Result{}, r.deleteRuns(ctx, req.NamespacedName)
	case err != nil:
		return reconcile.Result{}, err
	case planner.Labels[v1beta1.LabelShard] != r.Shard:
		r.dropState(req.NamespacedName)
		return reconcile.Result{}, nil
	}

	s := r.ensureState(planner)
	bounded, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	targets, err := s.poll(bounded)
	if errors.Is(err, errNotReconciled) || ctx.Err() != nil {
		return reconcile.Result{RequeueAfter: shortWait}, nil
	}
	wait := s.requeueAfter(err)
	return reconcile.Result{RequeueAfter: wait}, s.saveStatus(ctx, planner, targets, err)
}

func (s *plannerState) interval() time.Duration {
	d, _ := time.ParseDuration(string(s.planner.Spec.Interval)) // The schema has checked it.
	return max(cmp.Or(d, defaultInterval), minInterval)
}

// backoff returns the wait after a number of failures in a row.
func (s *plannerState) backoff(failures int) time.Duration {
	return min(min(s.interval(), firstBackoff)<<min(failures-1, 10), max(s.interval(), maxBackoff))
}

// requeueAfter records the outcome of a poll, and returns the time until the next reconcile.
func (s *plannerState) requeueAfter(err error) time.Duration {
	if err != nil {
		s.failures++
		wait := s.backoff(s.failures)
		if limit, ok := errors.AsType[*forge.RateLimitError](err); ok {
			wait = max(time.Until(limit.Until), shortWait)
		}
		s.nextFullPoll = time.Time{}
		return wait
	}
	s.failures = 0
	next := s.nextFullPoll
	for _, p := range s.pulls {
		if !p.recheck.IsZero() && p.recheck.Before(next) {
			next = p.recheck
		}
	}
	return max(time.Until(next), time.Millisecond)
}

// poll syncs all pull requests if a full poll is due, and otherwise only those that are dirty or
// due for a recheck. It returns how many Workspaces follow the repository. An error that affects
// only one pull request is stored with that pull request, and is not returned.
func (s *plannerState) poll(ctx context.Context) (int, error) {
	if err := s.connect(ctx); err != nil {
		return 0, err
	}
	workspaces, err := s.listTargets(ctx)
	if err != nil {
		return 0, err
	}
	all := !time.Now().Before(s.nextFullPoll)
	if all {
		if err := s.refreshIdentity(ctx); err != nil {
			return 0, err
		}
		if err := s.loadRuns(ctx); err != nil {
			return 0, err
		}
	}
	conn, dirty := s.connection(), s.takeDirty()
	open, err := conn.PullRequests(ctx)
	if err != nil {
		return 0, err
	}
	open = slices.DeleteFunc(open, func(pr forge.PullRequest) bool { return pr.Fork && !s.planner.Spec.AllowForks })
	s.dropClosed(ctx, open)
	addresses := conn.addresses()
	targets := slices.DeleteFunc(workspaces, func(t target) bool {
		_, ours := findRepository(addresses, *t.Source)
		return !ours
	})
	for _, pr := range open {
		s.pull(pr.Number).update(pr, s.resumed)
	}
	s.resumed = false
	if err := s.syncPulls(ctx, conn, open, targets, func(number int64) bool { return all || dirty[number] }); err != nil {
		return 0, err
	}
	if all {
		s.nextFullPoll = time.Now().Add(s.interval())
	}
	return len(targets), nil
}

// syncPulls syncs the pull requests that are wanted or due for a recheck. Those that have waited
// longest go first, or a rate limit would starve the same ones each time.
func (s *plannerState) syncPulls(ctx context.Context, conn *connection, open []forge.PullRequest, targets []target, wanted func(number int64) bool) error {
	slices.SortStableFunc(open, func(a, b forge.PullRequest) int {
		return s.pulls[a.Number].syncedAt.Compare(s.pulls[b.Number].syncedAt)
	})
	for _, pr := range open {
		p := s.pulls[pr.Number]
		if !wanted(pr.Number) && (p.recheck.IsZero() || p.recheck.After(time.Now())) {
			continue
		}
		p.syncedAt, p.recheck = time.Now(), time.Time{}
		p.syncErr = p.sync(ctx, conn, targets)
		if abortsPoll(p.syncErr) {
			return p.syncErr
		}
	}
	return nil
}

// abortsPoll reports whether every other call to the forge would fail in the same way.
func abortsPoll(err error) bool {
	_, limited := errors.AsType[*forge.RateLimitError](err)
	return limited || errors.Is(err, forge.ErrCredentials) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// dropClosed forgets the pull requests that are no longer open, and deletes their Runs.
func (s *plannerState) dropClosed(ctx context.Context, open []forge.PullRequest) {
	closed := maps.Clone(s.pulls)
	for _, pr := range open {
		delete(closed, pr.Number)
	}
	for number, p := range closed {
		p.PullRequest, p.recheck = forge.PullRequest{Number: number}, time.Time{}
		p.syncErr = p.keepOnly(ctx, nil)
		if p.syncErr == nil {
			delete(s.pulls, number)
		}
	}
}

// firstSyncError returns the error of the lowest-numbered pull request that has an error.
func (s *plannerState) firstSyncError() error {
	for _, number := range slices.Sorted(maps.Keys(s.pulls)) {
		if err := s.pulls[number].syncErr; err != nil {
			return fmt.Errorf("pull request %d: %w", number, err)
		}
	}
	return nil
}
