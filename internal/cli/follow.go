package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
)

// waiting is --wait and --timeout.
type waiting struct {
	wait    bool
	timeout time.Duration
	start   time.Time
}

func (w *waiting) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&w.wait, "wait", "w", false, "Show progress until the work ends or needs a person, and exit with 0, 1 or 2")
	kube.AddTimeoutFlag(cmd, &w.timeout, 0)
	cmd.Flag("timeout").Usage = "How long to wait. The default is for ever with --wait, and else " + kube.DefaultTimeout.String()
}

// left returns what remains of the timeout, which all of a command's waits share.
func (w *waiting) left() time.Duration {
	if w.start.IsZero() {
		w.start = time.Now()
	}
	switch {
	case w.timeout != 0:
		return max(w.timeout-time.Since(w.start).Truncate(time.Second), time.Nanosecond)
	case w.wait:
		return 0
	}
	return kube.DefaultTimeout
}

// A verdict says whether a wait is over.
type verdict int

// The Workspace, its Runs and its claim are written one after the other, and a tenant
// sees only some. So what looks like an end may be a gap, unless it lasts.
const (
	notYet verdict = iota
	likely
	sure
)

// grace is how long a likely end has to last.
const grace = 20 * time.Second

// rests says whether nothing more happens without a person.
func (v *view) rests() verdict {
	if v.gone {
		return sure
	}
	st, last := v.standing(), v.last()
	switch {
	case !v.current():
		return notYet
	case v.Workspace == nil:
		return v.restsByRuns(st)
	case v.halted():
		return sure
	case st.Phase != v1beta1.PhaseReady && st.exitCode() == 0:
		return notYet
	case v.requested() && st.Phase != v1beta1.PhaseBlocked:
		return notYet
	case v.requested(), last != nil && last.Status.Result == v1beta1.RunRunning:
		return likely // What blocks a Workspace may keep a plan from starting.
	}
	return sure
}

// restsByRuns cannot tell a plan that is held from one whose apply is queued, unless the claim does.
func (v *view) restsByRuns(st standing) verdict {
	switch last := v.last(); {
	case last.Status.Result == v1beta1.RunRunning, v.approved && st.Phase == v1beta1.PhasePending && !st.Paused && !st.forbidden():
		return notYet
	case st.From == fromRuns && (st.Phase == v1beta1.PhaseReady || st.Phase == v1beta1.PhaseFailed):
		return sure
	case st.From == fromRuns:
		return likely
	case st.Paused, st.exitCode() == kube.ExitWaiting, st.Phase == v1beta1.PhaseBlocked && failed(last):
		return sure
	case st.Phase == v1beta1.PhaseBlocked:
		return likely
	}
	return notYet
}

// A follower shows a Workspace's progress.
type follower struct {
	s       *kube.Session
	waiting *waiting

	// first is the view from before the work.
	first *view

	log  io.Writer
	logs map[int]*logTail
	said string
}

// follow starts from the present, so call it before asking for the work.
func follow(ctx context.Context, s *kube.Session, t *kube.Target, w *waiting) (*follower, error) {
	v, err := look(ctx, s, t)
	if err != nil {
		return nil, err
	}
	return newFollower(s, v, w), nil
}

func newFollower(s *kube.Session, v *view, w *waiting) *follower {
	f := &follower{s: s, waiting: w, first: v, log: s.Err, logs: map[int]*logTail{}, said: v.says()}
	for _, r := range v.runs {
		if r.Status.Result != v1beta1.RunRunning {
			f.logs[r.Spec.Number] = &logTail{}
			f.logs[r.Spec.Number].news(r.Status.Log)
		}
	}
	if v.rests() == notYet {
		f.said = ""
	}
	return f
}

// until shows progress until judge is sure, or has found it likely for some time.
func (f *follower) until(ctx context.Context, judge func(context.Context, *view) (verdict, error)) (*view, error) {
	v, since, start, warned := f.first, time.Now(), time.Now(), false
	err := f.s.Poll(ctx, f.waiting.left(), func(ctx context.Context) (bool, error) {
		now, err := look(ctx, f.s, &f.first.Target)
		if err != nil {
			return false, err
		}
		moved := now.says() != v.says() || now.count() != v.count()
		v = now
		f.show(v)
		result, err := judge(ctx, v)
		if result != likely || moved {
			since = time.Now()
		}
		if !warned && v.unseen() && time.Since(start) > grace {
			f.s.Warnf("the provider has not looked at this Workspace yet. Is it running?")
			warned = true
		}
		return result == sure || time.Since(since) > grace, err
	})
	switch {
	case errors.Is(err, kube.ErrTimeout) && v.unseen():
		return nil, fmt.Errorf("%w: no provider has looked at %s; check that provider-iac is running", err, &v.Target)
	case errors.Is(err, kube.ErrTimeout) && v.stale():
		return nil, fmt.Errorf("%w: Crossplane has not seen the last change to %s", err, kube.Ref(v.Claim))
	case errors.Is(err, kube.ErrTimeout):
		return nil, fmt.Errorf("%w, and the provider goes on. %s", err, v.says())
	}
	return v, err
}

func (v *view) unseen() bool {
	return v.Workspace != nil && !v.gone && v.Workspace.GetStatus().ObservedGeneration != v.Workspace.GetGeneration()
}

func (f *follower) show(v *view) {
	if v.gone {
		return
	}
	for i := range v.runs {
		r := &v.runs[i]
		if f.logs[r.Spec.Number] == nil {
			f.logs[r.Spec.Number] = &logTail{}
			fmt.Fprintln(f.s.Err, kube.Paint(f.s.Err, kube.Bold, "Run "+r.Name+": "+string(r.Spec.Type)))
		}
		printLog(f.log, f.logs[r.Spec.Number].news(r.Status.Log))
	}
	// An end is for the command to announce.
	if says := v.says(); says != f.said && v.rests() == notYet && v.current() && exitCode(v.standing().Phase) == 0 {
		f.said = says
		st := v.standing()
		fmt.Fprintln(f.s.Err, kube.Paint(f.s.Err, kube.Cyan, strings.TrimSuffix(st.phase().text+": "+st.Message, ": ")))
	}
}

// rest waits until the Workspace rests.
func (f *follower) rest(ctx context.Context) (*view, error) {
	return f.until(ctx, func(_ context.Context, v *view) (verdict, error) {
		if !v.gone && kube.ClaimBehind(f.first.Claim) && v.count() == f.first.count() {
			return min(v.rests(), likely), nil // The edit may still be on its way through the composite.
		}
		return v.rests(), nil
	})
}

// finish waits for the plan that a request leads to and all that follows, and concludes.
func (f *follower) finish(ctx context.Context) error {
	asked := func(r *v1beta1.Run) bool {
		return r.Spec.Number > f.first.count() && r.Spec.Trigger != lifecycle.TriggerRetry
	}
	v, err := f.until(ctx, func(_ context.Context, v *view) (verdict, error) {
		if v.newest(asked) == nil && !v.gone && !v.paused() {
			return min(v.rests(), likely), nil
		}
		return v.rests(), nil
	})
	if err != nil {
		return err
	}
	return conclude(f.s, v)
}
