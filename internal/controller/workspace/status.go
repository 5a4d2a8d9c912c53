package workspace

import (
	"context"
	"errors"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/report"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// writeStatus puts the decision into a Workspace's status, and publishes the
// outputs. Its error is about the outputs alone.
func (p *pass) writeStatus(ctx context.Context, ws scope.Workspace) error {
	d, r, at := p.decision, p.facts.Record, &ws.GetStatus().AtProvider
	ws.GetStatus().ObservedGeneration = ws.GetGeneration()
	at.Phase, at.Message, at.Plan = d.Phase, d.Message, v1beta1.PlanSummary{}
	if d.Plan != nil {
		at.Plan = report.Summary(d.Plan.ID, d.Plan.Saved.Counts)
	}

	var err error
	if p.owned {
		describeRecord(ws, r)
		if err = p.publish(ctx, ws); run.ClassOf(err) == run.Blocked && d.Phase == v1beta1.PhaseReady {
			at.Phase, at.Message = v1beta1.PhaseBlocked, err.Error()
		} else if run.ClassOf(err) == run.Blocked {
			err = nil // The phase has more pressing things to say.
		}
	}

	drift := driftCondition(r.Plan)
	for _, c := range []xpv2.Condition{p.readyCondition(), p.lastRunCondition(), drift} {
		c.LastTransitionTime = metav1.Now()
		ws.SetConditions(c.WithObservedGeneration(ws.GetGeneration()))
	}
	p.Metrics.Observe(ws.GetNamespace(), ws.GetName(), string(at.Phase), drift.Status == corev1.ConditionTrue)
	return err
}

func describeRecord(ws scope.Workspace, r *record.Record) {
	at := &ws.GetStatus().AtProvider
	ws.GetStatus().LastHandledReconcileAt = r.LastPlanned.Request
	at.ResourceCount, at.Checksum = r.State.Summary.Resources, ""
	if r.State.Summary.Lineage != "" {
		at.Checksum = run.Digest(r.State.Summary)[:16]
	}
	if s := r.Applied; s != nil {
		at.Revision, at.RemoteSource = s.Revision, s.Origin
	}
	if r.Runs > 0 {
		at.LastRun = report.RunName(ownerOf(ws), r.Runs)
	}
	at.StateVersions = nil
	for _, v := range r.Versions {
		at.StateVersions = append(at.StateVersions, v1beta1.StateVersion{
			Version: v.Number, Serial: v.Summary.Serial, ResourceCount: v.Summary.Resources,
			Time: metav1.NewTime(v.Time.Truncate(time.Second)), Current: v.Number == r.State.Current, Recovery: v.Recovery,
		})
	}
}

func (p *pass) publish(ctx context.Context, ws scope.Workspace) error {
	stored := p.facts.Record.Outputs
	// An adopter that may not use the state does not get its outputs either.
	if stored == nil || p.facts.Foreign != "" && p.facts.Record.Snapshot == nil {
		return nil
	}
	outputs, err := blob.ReadJSON[run.Outputs](ctx, p.Store, stored)
	if errors.Is(err, store.ErrUnreadable) || errors.Is(err, blob.ErrDamaged) {
		return run.Blockedf(reason.StoreUnreadable, "The outputs cannot be read: %s.", err)
	}
	if err != nil {
		return err
	}
	at := &ws.GetStatus().AtProvider
	var note string
	at.Outputs, note = statusOutputs(outputs)
	if at.Phase == v1beta1.PhaseReady {
		at.Message = strings.TrimSpace(at.Message + " " + note)
	}
	if p.facts.Deleting || p.facts.Paused {
		return nil
	}
	return p.publishSecret(ctx, ws, outputs)
}

func (p *pass) readyCondition() xpv2.Condition {
	switch {
	case p.decision.Ready:
		return xpv2.Available()
	case p.facts.Deleting:
		return xpv2.Deleting()
	case p.facts.Record.State.Exists:
		return xpv2.Unavailable()
	}
	return xpv2.Creating()
}

func (p *pass) lastRunCondition() xpv2.Condition {
	if d := p.decision; d.Phase == v1beta1.PhaseFailed {
		return xpv2.Condition{Type: v1beta1.TypeLastAsyncOperation, Status: corev1.ConditionFalse, Reason: "Failure", Message: d.Message}
	}
	return xpv2.Condition{Type: v1beta1.TypeLastAsyncOperation, Status: corev1.ConditionTrue, Reason: "NoFailure"}
}

func driftCondition(plan *record.Plan) xpv2.Condition {
	c := xpv2.Condition{Type: v1beta1.TypeDrifted, Status: corev1.ConditionTrue, Reason: "DriftFound"}
	switch {
	case plan != nil && plan.PerpetualDiff:
		c.Reason, c.Message = "NeverSettles", plan.Saved.Addresses
	case plan != nil && plan.Drift:
		c.Message = plan.Saved.Addresses
	case plan != nil && plan.Saved.Drifted != "":
		c.Message = plan.Saved.Drifted
	default:
		c.Status, c.Reason = corev1.ConditionFalse, "NoDrift"
	}
	return c
}
