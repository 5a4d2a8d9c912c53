package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// A view is all that the caller can see of a Workspace at one time.
type view struct {
	kube.Target

	// runs are oldest first.
	runs []v1beta1.Run
	gone bool

	// approved means that the pending plan has an Approval, which the status may not know yet.
	approved bool
}

// look reads a Workspace again, and then its Runs.
func look(ctx context.Context, s *kube.Session, t *kube.Target) (*view, error) {
	c, err := s.Client()
	if err != nil {
		return nil, err
	}
	v := &view{Target: *t}
	// The claim comes first, as an edit goes from there to the Workspace.
	if t.Claim != nil {
		if v.Claim = t.Claim.DeepCopy(); c.Get(ctx, client.ObjectKeyFromObject(t.Claim), v.Claim) != nil {
			v.Claim, v.Only = nil, false
		}
	}
	if t.Workspace != nil {
		ws, err := scope.Get(ctx, c, t.Key)
		if v.gone = kerrors.IsNotFound(err) || err == nil && ws.GetUID() != t.Workspace.GetUID(); v.gone {
			return v, nil
		} else if err != nil {
			return nil, err
		}
		v.Workspace = ws
	}
	if v.runs, err = s.Runs(ctx, t); err != nil {
		return nil, err
	}
	v.gone = t.Workspace == nil && len(v.runs) == 0
	if pending, approvals := v.pending(), (&v1beta1.ApprovalList{}); pending != nil {
		_ = c.List(ctx, approvals, client.InNamespace(t.Namespace)) // Not everyone may.
		v.approved = slices.ContainsFunc(approvals.Items, func(a v1beta1.Approval) bool {
			return a.Spec.PlanID == pending.ID && a.Status.State != v1beta1.ApprovalUsed && a.DeletionTimestamp == nil
		})
	}
	return v, nil
}

// find is look for the one Workspace that an argument names.
func find(ctx context.Context, s *kube.Session, arg string) (*view, error) {
	t, err := s.Find(ctx, arg)
	if err != nil {
		return nil, err
	}
	runs, err := s.Runs(ctx, t)
	return &view{Target: *t, runs: runs}, err
}

// newest returns the last Run that matches, or nil.
func (v *view) newest(match func(*v1beta1.Run) bool) *v1beta1.Run {
	for i := range slices.Backward(v.runs) {
		if match(&v.runs[i]) {
			return &v.runs[i]
		}
	}
	return nil
}

func (v *view) last() *v1beta1.Run { return v.newest(func(*v1beta1.Run) bool { return true }) }

// count returns the number of the last Run.
func (v *view) count() int {
	if last := v.last(); last != nil {
		return last.Spec.Number
	}
	return 0
}

func isPlan(r *v1beta1.Run) bool {
	return r.Spec.Type == v1beta1.RunPlan || r.Spec.Type == v1beta1.RunDestroyPlan
}

func planID(r *v1beta1.Run) string {
	if r == nil || r.Status.Plan == nil {
		return ""
	}
	return r.Status.Plan.ID
}

func failed(r *v1beta1.Run) bool {
	return r.Status.Result == v1beta1.RunFailed || r.Status.Result == v1beta1.RunInterrupted
}

// planRun returns the Run that made a plan, or nil.
func (v *view) planRun(id string) *v1beta1.Run {
	return v.newest(func(r *v1beta1.Run) bool { return isPlan(r) && planID(r) == id })
}

// applyRun returns the Run that applied a plan, or nil.
func (v *view) applyRun(id string) *v1beta1.Run {
	return v.newest(func(r *v1beta1.Run) bool { return !isPlan(r) && planID(r) == id })
}

func (v *view) paused() bool { return v.Workspace != nil && meta.IsPaused(v.Workspace) }

// halted reports whether the provider has seen the pause, and so starts nothing.
func (v *view) halted() bool {
	return v.paused() && strings.HasPrefix(v.Workspace.GetStatus().AtProvider.Message, messagePaused)
}

// pending returns the plan that has yet to be applied, or nil. A paused Workspace's
// status names none.
func (v *view) pending() *v1beta1.PlanSummary {
	var plan *v1beta1.PlanSummary
	if v.gone {
		return nil
	}
	if v.Workspace != nil && !v.paused() {
		if at := v.Workspace.GetStatus().AtProvider; at.Phase != v1beta1.PhaseApplying && at.Phase != v1beta1.PhaseDestroying {
			plan = &at.Plan
		}
	} else if r := v.newest(func(r *v1beta1.Run) bool { return r.Labels[v1beta1.LabelPending] == "true" }); r != nil {
		plan = r.Status.Plan
	}
	if plan == nil || plan.ID == "" {
		return nil
	}
	return plan
}

// unreported reports whether the status names a plan whose Run has yet to be written.
func (v *view) unreported() bool {
	pending := v.pending()
	return pending != nil && v.planRun(pending.ID) == nil
}

// stale reports whether the status is from before an edit of the Workspace or its claim.
func (v *view) stale() bool { return v.unseen() || !v.gone && kube.ClaimBehind(v.Claim) }

// current reports whether the status has caught up with the spec and the Runs.
func (v *view) current() bool {
	if v.Workspace == nil {
		return !v.stale()
	}
	status := v.Workspace.GetStatus()
	i := slices.IndexFunc(v.runs, func(r v1beta1.Run) bool { return r.Name == status.AtProvider.LastRun })
	return !v.stale() && (i < 0 || i == len(v.runs)-1) && (status.AtProvider.LastRun != "" || len(v.runs) == 0)
}

// requested reports whether a plan has been asked for, and not made yet.
func (v *view) requested() bool {
	if v.Workspace == nil {
		return false
	}
	token, _ := meta.GetReconcileRequest(v.Workspace)
	return token != "" && token != v.Workspace.GetStatus().LastHandledReconcileAt
}

// hint returns a command for this Workspace.
func (v *view) hint(command string) string {
	return fmt.Sprintf("kubectl iac %s %s -n %s", command, &v.Target, v.Namespace)
}

func counts(p *v1beta1.PlanSummary) string {
	return run.Counts{Add: p.Add, Change: p.Change, Destroy: p.Destroy, Other: p.Other}.String()
}
