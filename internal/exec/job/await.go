package job

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// lookEvery is how often a pod is looked at while it is not heard from. One that is
	// alive calls at least every ordersWait, and four times a second while it applies.
	lookEvery = time.Second
	quietFor  = 3 * time.Second

	// silentFor is the silence that is worth a word on the Workspace.
	silentFor = 4 * ordersWait

	// How long an interrupted pod has to hand in its result.
	planPatience  = 25 * time.Second
	applyPatience = 8 * time.Minute
)

// await follows a run until it has an outcome, its pod is dead, or this process leaves it.
func (e *Executor) await(ctx context.Context, s *session) (run.Result, error) {
	w := &watch{Executor: e, session: s, began: time.Now()}
	interrupt, tick := ctx.Done(), time.NewTicker(lookEvery)
	defer tick.Stop()
	var patience <-chan time.Time
	for {
		select {
		case o := <-s.outcomes:
			return e.accept(s, o)
		case <-interrupt:
			if err := s.interrupted(); err != nil {
				return run.Result{}, err
			}
			if interrupt, patience = nil, time.After(planPatience); s.req.Kind == run.KindApply {
				patience = time.After(applyPatience)
			}
		case <-patience:
			if w.excused() {
				patience = time.After(applyPatience)
				continue
			}
			return e.lose(s, &run.Error{Message: "The run's pod did not answer when it was told to stop."})
		case <-tick.C:
			if fate := w.look(); fate != nil && len(s.outcomes) == 0 {
				return e.lose(s, fate)
			}
		}
	}
}

// A watch remembers what has been seen of one run's pod.
type watch struct {
	*Executor

	session       *session
	began, looked time.Time
	said          string

	// cutOff means that the pod has been silent, and alive, since it was last excused.
	cutOff bool
}

// excused reports whether an apply may not have heard that it is to stop. Its pod
// can have the only copy of the state, so it is not deleted for that.
func (w *watch) excused() bool {
	s := w.session
	s.mu.Lock()
	defer s.mu.Unlock()
	excused := w.cutOff && s.applying
	w.cutOff = false
	return excused
}

// look returns why there will be no outcome, if that is so, and otherwise shows what holds it up.
func (w *watch) look() *run.Error {
	s := w.session
	heard := s.heard.Load()
	silence := time.Since(time.Unix(0, heard))
	if heard != 0 && silence < quietFor {
		w.say("")
		return nil
	}
	if heard != 0 && time.Since(w.looked) < quietFor {
		return nil
	}
	w.looked = time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), callTime)
	defer cancel()
	sight, err := w.inspect(ctx, s, heard != 0)
	switch {
	case err != nil:
		w.Log.Error(err, "Cannot look at a run's pod", "namespace", s.namespace, "job", s.req.Job)
		sight.waiting = "The pod cannot be looked at: " + run.Truncate(err.Error(), maxCause)
	case sight.fate != nil:
		return sight.fate
	}

	switch waited := time.Since(w.began); {
	case heard != 0 && silence > silentFor:
		w.cutOff = true
		w.say(fmt.Sprintf("The pod of Job %s/%s has gone silent. If its node is lost, delete the pod by force.", s.namespace, s.req.Job))
	case heard != 0:
	case waited > w.StartTimeout:
		return &run.Error{Message: fmt.Sprintf("The run's Job did not start within %s. %s", w.StartTimeout, cmp.Or(sight.waiting, "Its pod is still being prepared."))}
	case sight.waiting != "":
		w.say(fmt.Sprintf("Waiting for Job %s/%s. %s", s.namespace, s.req.Job, sight.waiting))
	}
	return nil
}

func (w *watch) say(text string) {
	if text != w.said {
		w.said = text
		w.session.say(text)
	}
}

// accept takes a pod's last word.
func (e *Executor) accept(s *session, o outcome) (run.Result, error) {
	applying, _ := s.close()
	if err := checkOutcome(&s.req, &o, applying); err != nil {
		return e.lose(s, wireError(err))
	}
	if o.Schemas != nil && o.Schemas.Size <= maxSchemas {
		e.schemas.Add(schemaKey(&s.req), o.Schemas)
	}
	if o.Error == nil {
		return o.Result, nil
	}
	return o.Result, classify(o.Error, applying)
}

// lose ends a run that will hand in nothing. What it has committed stands, and its
// journal says what the state may lack.
func (e *Executor) lose(s *session, fate *run.Error) (run.Result, error) {
	applying, stored := s.close()
	res := run.Result{MayHoldLock: s.heard.Load() != 0}
	if applying {
		ctx, cancel := context.WithTimeout(context.Background(), callTime)
		defer cancel()
		journal, _ := blob.ReadJSON[run.Journal](ctx, e.Blobs, stored) // The next plan reads it too, and says if it cannot.
		if res.Made = run.Names(journal.Made()); s.unwatched() {
			journal = journal.AssumeMade()
			res.Journal, _ = blob.OfJSON(journal) // It is plain data.
		}
		res.InFlight = run.Names(journal.InFlight())
	}
	return res, classify(fate, applying)
}

// classify leaves the class Interrupted to applies that have a state to recover. Only
// a failure backs off, and nothing else would slow down a pod that is always evicted.
func classify(err *run.Error, applying bool) error {
	if err.Class == run.Interrupted && !applying {
		err.Class = run.Failed
	}
	return err
}
