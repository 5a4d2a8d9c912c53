package lifecycle

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// maxRepeats is how often a diff is applied before it has to prove that it
	// goes away.
	maxRepeats = 3

	// keepVolatile is how long a pending plan outlives checks that differ from it
	// only in values, as each does with plantimestamp().
	keepVolatile = 8 * time.Hour
)

// Planned records the end of a plan. It reports whether there is anything to
// tell: a quiet plan that found nothing new leaves the record as it was.
func Planned(r *record.Record, o *Order, res run.Result, err error, now time.Time) (news bool) {
	if res.Skipped {
		return false
	}
	before := r.LastPlanned
	o.see(r)
	if err != nil {
		if before.Inputs != r.LastPlanned.Inputs || before.Destroy != r.LastPlanned.Destroy || before.Replace != r.LastPlanned.Replace {
			r.Plan = nil
			o.restartBackoff(r)
		}
		o.fail(r, err, now)
		r.Failure.NewCode = o.failedOnNewCode(r, res)
		o.finishAction(r, true, err.Error())
		o.count(r)
		return true
	}

	if before.Inputs != r.LastPlanned.Inputs {
		r.Failure = nil
	}
	if !o.Quiet {
		r.PossibleLockHolders = nil // This plan took the lock, so none of theirs is left.
	}
	if o.Quiet && before == r.LastPlanned && res.Plan != nil && o.Withdrawn == "" && o.keepPending(r, o.plan(r, res, now), now) {
		return false
	}
	r.Code = new(*res.Code)
	news = r.Plan != nil || res.Plan != nil || !o.Quiet
	if news {
		o.count(r)
	}
	o.adopt(r, res, now)
	o.finishPlanAction(r, res.Report.Changes)
	return news
}

func (o *Order) see(r *record.Record) {
	if blob.Same(r.Journal, o.Record.Journal) { // Else a late one came during the plan.
		r.Replan = ""
	}
	r.LastPlanned = record.PlanInputs{Inputs: o.Digests, Destroy: o.Destroy, Request: r.LastPlanned.Request}
	if o.Request != "" {
		r.LastPlanned.Request = o.Request
	}
	if o.Action != nil && o.Action.Spec.Type == v1beta1.ActionReplace {
		r.LastPlanned.Replace = o.Action.UID
	}
}

// count gives a quiet plan the number that others get when they begin.
func (o *Order) count(r *record.Record) {
	if o.Quiet {
		r.Runs++
	}
}

func (o *Order) restartBackoff(r *record.Record) {
	if r.Failure != nil {
		r.Failure.Count = 0
	}
}

// failedOnNewCode reports whether a plan failed with other code than was last
// planned. One that could not even fetch tells nothing new.
func (o *Order) failedOnNewCode(r *record.Record, res run.Result) bool {
	switch {
	case r.Code == nil || res.Identity == "" && res.Revision == "":
		return r.Failure.NewCode
	case res.Identity != "":
		return res.Identity != r.Code.Identity
	case o.Inputs.Artifact != nil && o.Revision != "":
		return o.Revision != r.Code.Version()
	}
	return res.Revision != r.Code.Revision
}

// keepPending reports whether a quiet plan leaves the pending one in place. A
// refresh gives it the fresh file, or if its values differ each time, lets it be.
func (o *Order) keepPending(r *record.Record, found *record.Plan, now time.Time) bool {
	pending := r.Plan
	if pending == nil || pending.Basis != found.Basis || pending.Saved.Shape != found.Saved.Shape || pending.Saved.Drifted != found.Saved.Drifted {
		return false
	}
	if o.Trigger != TriggerRefresh {
		return pending.ID == found.ID || now.Sub(pending.Made) < keepVolatile
	}
	if pending.Refreshed = now; pending.ID == found.ID {
		pending.Saved = found.Saved
	}
	return true
}

// adopt makes a plan's result the record's.
func (o *Order) adopt(r *record.Record, res run.Result, now time.Time) {
	if res.Plan == nil || res.Plan.Counts.Empty() && len(res.Lost) == 0 && !o.Destroy && !o.mayApplyTo(r) {
		// There is nothing to do, or nothing but an empty apply that is not allowed.
		if res.Plan != nil || r.Snapshot == nil || o.Trigger != TriggerCheck {
			o.takeOver(r)
		}
		if res.Plan != nil {
			settle(r, o.Digests)
			r.Journal = nil
		}
		if o.Trigger == TriggerVerify {
			r.Repeats = record.Repeats{}
		}
		r.Plan, r.Failure, r.Doubts = nil, nil, ""
		setOutputs(r, res.Outputs)
		return
	}

	previous := r.Plan
	r.Plan = o.plan(r, res, now)
	r.Plan.Drift = settled(r, o.Digests) && !o.Destroy && r.LastPlanned.Replace == "" && !res.Plan.Counts.Empty()
	if r.Plan.Drift && r.Repeats.Count >= maxRepeats && r.Repeats.Shape == res.Plan.Shape {
		r.Plan.PerpetualDiff = o.Trigger == TriggerVerify || previous != nil && previous.PerpetualDiff
	}
	if !o.mayApplyTo(r) && r.State.Exists {
		setOutputs(r, res.Outputs)
	}
	// An apply that fails again goes on backing off, although its plan succeeded.
	if r.Failure != nil {
		r.Plan.Failures, r.Failure = r.Failure.Count, nil
	}
}

func (o *Order) mayApplyTo(r *record.Record) bool {
	f := o.Facts
	f.Record = r
	return f.mayApply()
}

func setOutputs(r *record.Record, outputs *blob.Blob) {
	if outputs != nil && !blob.Same(r.Outputs, outputs) {
		r.Outputs = outputs
	}
}

// plan names a saved plan. Its id covers what would be applied and to what, and
// leaves out the commit, the time and the values of credentials. The epoch sees
// to it that no id comes twice, and the owner that none does after a restore.
func (o *Order) plan(r *record.Record, res run.Result, now time.Time) *record.Plan {
	lost := run.Names(res.Lost)
	basis := run.Digest(struct {
		Key      record.Key
		Owner    *record.Owner
		Location string
		State    run.StateSummary
		Epoch    int
		Inputs   string
		Code     string
		Destroy  bool
		Lost     string
	}{r.Key, r.Owner, r.State.Location.Address, res.Plan.State, r.Epoch, o.Digests.Desired, res.Code.Identity, o.Destroy, lost})

	mac := hmac.New(sha256.New, r.Salt)
	mac.Write([]byte(basis + res.Plan.Changes))
	return &record.Plan{
		ID:      "p" + hex.EncodeToString(mac.Sum(nil))[:12],
		Saved:   *res.Plan,
		Made:    now,
		Basis:   basis,
		Run:     r.Runs,
		Trigger: o.Trigger,
		Lost:    lost,
	}
}

// latest puts an item at the front of a short history.
func latest[T any](history []T, item T) []T {
	const kept = 10
	return append([]T{item}, history[:min(len(history), kept-1)]...)
}

func (o *Order) fail(r *record.Record, err error, now time.Time) {
	failure := &record.Failure{Message: err.Error(), Class: run.ClassOf(err), Count: 1, Time: now}
	if r.Failure != nil {
		failure.Count += r.Failure.Count
		failure.NewCode = r.Failure.NewCode
	}
	if failure.Class == run.Refused {
		failure.Grants = run.Digest(o.Grants)
	}
	r.Failure = failure
	r.DestroyPrevented = r.DestroyPrevented || failure.Class == run.Protected
}

// takeOver makes the state the present inputs' to destroy, and their config's to keep.
func (o *Order) takeOver(r *record.Record) {
	r.Snapshot, r.State.OwningConfig = &record.Snapshot{Inputs: o.Snapshot, Code: *r.Code}, o.Inputs.Config.ID()
}

func settle(r *record.Record, inputs run.Digests) {
	r.Applied = &record.Applied{Inputs: inputs.Desired, Code: r.Code.Identity, Origin: r.Code.Origin, Revision: r.Code.Revision}
}

// unsettle keeps only the revision, which is still the last applied.
func unsettle(r *record.Record) {
	if r.Applied != nil {
		r.Applied.Inputs, r.Applied.Code = "", ""
	}
}
