package lifecycle

import (
	"fmt"
	"time"

	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// TakeLease records that a run has the state to itself.
func TakeLease(r *record.Record, o *Order, lease record.Lease) {
	lease.Kind, lease.Destroy, lease.Trigger = o.Kind(), o.Destroy, o.Trigger
	if o.Verb != Act {
		r.Runs++
		lease.Run = r.Runs
	}
	r.Lease = &lease
	if o.Action != nil {
		recordActionStart(r, o.Action)
	}
}

// EndLease gives up the lease, if there is one. If the run may have left a lock in the backend,
// the next run is allowed to release that lock.
func EndLease(r *record.Record, mayHoldLock bool, now time.Time) {
	if lease := r.Lease; lease != nil && mayHoldLock {
		r.PossibleLockHolders = prepend(r.PossibleLockHolders, run.LockHolder{Host: lease.Host, From: lease.Started, Until: now})
	}
	r.Lease = nil
}

// DescribeDeadRun says what the dead run that holds a lease may have done. inFlight lists the
// changes of an apply whose result is not known.
func DescribeDeadRun(lease *record.Lease, inFlight string) string {
	switch {
	case !lease.Applying:
		return "The provider stopped before this run ended. Nothing was changed."
	case inFlight == "":
		return fmt.Sprintf("Run %d was interrupted without warning. Nothing was in flight.", lease.Run)
	}
	return fmt.Sprintf("Run %d was interrupted without warning. In flight, and possibly made without reaching the state: %s.", lease.Run, inFlight)
}

// RecordDeadRun takes the lease from a run that was alive until a time at the latest. A dead
// apply ends like any other that is interrupted, with the result that its journal implies.
func RecordDeadRun(r *record.Record, res run.ApplyResult, description string, until time.Time) {
	if r.Lease.Applying {
		recordApplyEnd(r, res, run.Interruptedf("%s", description))
	}
	EndLease(r, true, until)
	r.Replan = TriggerRecovery
}

// prepend puts an item at the front of a short history.
func prepend[T any](history []T, item T) []T {
	const kept = 10
	return append([]T{item}, history[:min(len(history), kept-1)]...)
}
