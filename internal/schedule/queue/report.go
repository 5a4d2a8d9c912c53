package queue

import (
	"context"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// A Reporter tells people about runs. Nothing depends on its success.
type Reporter interface {
	Report(ctx context.Context, r Report)
}

// A Report is a run as it now stands. One with no Result is of no run, and says only
// which plan is pending.
type Report struct {
	Owner  record.Owner
	Tenant v1beta1.Tenant

	// Lease says which run it is, even for a quiet plan that held none.
	Lease record.Lease

	Result   v1beta1.RunResult
	Message  string
	Warning  string
	Revision string
	Ended    time.Time

	// Milestone marks progress that is worth an event.
	Milestone bool

	// Plan is the one that the run made or applied, and Pending the one that the
	// record now holds.
	Plan    *record.Plan
	Pending *record.Plan

	Changes run.Report
	Log     string
}

// Type returns the kind of Run.
func (r *Report) Type() v1beta1.RunType {
	switch apply := r.Lease.Kind == run.KindApply; {
	case apply && r.Lease.Destroy:
		return v1beta1.RunDestroy
	case apply:
		return v1beta1.RunApply
	case r.Lease.Destroy:
		return v1beta1.RunDestroyPlan
	}
	return v1beta1.RunPlan
}

// reportTime bounds how long a report can hold up a run.
const reportTime = 10 * time.Second

func (w *work) report(ctx context.Context, r Report) {
	r.Owner, r.Tenant = *w.order.Record.Owner, w.order.Tenant
	if w.lease != nil {
		r.Lease = *w.lease
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportTime)
	defer cancel()
	w.opts.Reporter.Report(ctx, r)
}
