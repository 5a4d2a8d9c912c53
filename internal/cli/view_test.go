package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
)

const somePlan = "p0123456789ab"

func runOf(kind v1beta1.RunType, result v1beta1.RunResult) v1beta1.Run {
	var r v1beta1.Run
	r.Name, r.Spec.Type, r.Spec.Number = "db-1", kind, 1
	r.Status.Result, r.Status.Plan = result, &v1beta1.PlanSummary{ID: somePlan}
	if isPlan(&r) {
		r.Labels = map[string]string{v1beta1.LabelPending: "true"}
	}
	return r
}

// seen is the view of a caller who may read the Workspace.
func seen(phase v1beta1.Phase, message string, annotations map[string]string, last v1beta1.Run) *view {
	ws := &v1beta1.Workspace{}
	ws.Annotations = annotations
	at := &ws.Status.AtProvider
	at.Phase, at.Message, at.LastRun = phase, message, last.Name
	if isPlan(&last) {
		at.Plan = *last.Status.Plan
	}
	return &view{Target: kube.Target{Workspace: ws}, runs: []v1beta1.Run{last}}
}

// claimed is a tenant's view, through a claim of generation 2.
func claimed(t *testing.T, status string, last v1beta1.Run) *view {
	claim := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{apiVersion: example.org/v1, kind: Bucket, metadata: {generation: 2}, status: {"+status+"}}"), claim); err != nil {
		t.Fatal(err)
	}
	return &view{Target: kube.Target{Claim: claim, Only: true}, runs: []v1beta1.Run{last}}
}

func TestWhenAWaitIsOver(t *testing.T) {
	var (
		plan, apply = runOf(v1beta1.RunPlan, v1beta1.RunSucceeded), runOf(v1beta1.RunApply, v1beta1.RunSucceeded)
		paused      = map[string]string{meta.AnnotationKeyReconciliationPaused: "true"}
		requested   = map[string]string{meta.AnnotationKeyReconcileRequestedAt: "now"}

		rests, planned = (*view).rests, (*view).planned
		pause          = func(v *view) verdict { return (&steer{action: v1beta1.ActionPause}).ended(v, v) }
		resume         = func(v *view) verdict { return (&steer{action: v1beta1.ActionResume}).ended(v, v) }
		approve        = func(v *view) verdict {
			v.approved = true
			return applied(v, &v1beta1.Approval{Spec: v1beta1.ApprovalSpec{PlanID: somePlan}}, 1)
		}
		afterEdit = func(v *view) verdict { v.Claim = claimed(t, "observedGeneration: 1", apply).Claim; return v.rests() }
		replace   = func(v *view) verdict {
			a := &v1beta1.WorkspaceAction{}
			a.Status.Result, a.Status.Message = v1beta1.ActionPending, "The Workspace is Pending. Paused. Some doubt."
			return (&follower{first: v}).acted(v, a)
		}
	)
	const forbidden = "phase: Pending, planID: " + somePlan + ", message: 1 to add. " + messageForbidden
	for name, c := range map[string]struct {
		judge func(*view) verdict
		view  *view
		want  verdict
	}{
		"an edit of a claim is waited for":       {rests, claimed(t, "conditions: [{type: Synced, observedGeneration: 1}]", apply), notYet},
		"also by one who sees the Workspace":     {afterEdit, seen(v1beta1.PhaseReady, "", nil, apply), notYet},
		"an edit that was seen is not":           {rests, claimed(t, "conditions: [{type: Synced, observedGeneration: 2}]", apply), sure},
		"nor a claim that records no generation": {rests, claimed(t, "conditions: [{type: Synced}]", apply), sure},

		"a forbidden plan rests":             {rests, seen(v1beta1.PhasePending, messageForbidden, nil, plan), sure},
		"also as a claim tells it":           {rests, claimed(t, forbidden, plan), sure},
		"approving it does not hang":         {approve, claimed(t, forbidden, plan), sure},
		"nor approving forbidden repair":     {approve, seen(v1beta1.PhaseDrifted, messageForbidden, nil, plan), sure},
		"a plan that waits for a window not": {rests, seen(v1beta1.PhasePending, "It waits for the apply window.", nil, plan), notYet},

		"a pause waits for the provider to see it":  {pause, seen(v1beta1.PhasePending, "The apply is queued.", paused, plan), notYet},
		"a pause holds whatever else is said":       {pause, seen(v1beta1.PhasePending, "Paused. Some doubt.", paused, plan), sure},
		"a tenant's pause allows for an apply":      {pause, claimed(t, "", plan), likely},
		"unless the claim says that it is paused":   {pause, claimed(t, "phase: Pending, message: Paused. Some doubt.", plan), sure},
		"a resume does not end at the old pause":    {resume, claimed(t, "phase: Pending, message: Paused.", apply), notYet},
		"an action does not outwait a longer pause": {replace, claimed(t, "", apply), likely},

		"approve takes the plan that waits":      {planned, seen(v1beta1.PhaseAwaitingApproval, "", nil, plan), sure},
		"approve waits for a requested plan":     {planned, seen(v1beta1.PhaseAwaitingApproval, "", requested, plan), notYet},
		"but not for ever if that is blocked":    {planned, seen(v1beta1.PhaseBlocked, "", requested, apply), likely},
		"approve waits for a plan in the queue":  {planned, seen(v1beta1.PhasePending, messageQueued+" Some doubt.", nil, apply), notYet},
		"approve waits for an edit of the claim": {planned, claimed(t, "observedGeneration: 1", plan), notYet},
	} {
		if got := c.judge(c.view); got != c.want {
			t.Errorf("%s: got verdict %d, want %d", name, got, c.want)
		}
	}
}

func TestOnlyAnApplyThatSucceededIsCalledApplied(t *testing.T) {
	approval := &v1beta1.Approval{Spec: v1beta1.ApprovalSpec{PlanID: somePlan}, Status: v1beta1.ApprovalStatus{State: v1beta1.ApprovalUsed}}
	for _, result := range []v1beta1.RunResult{v1beta1.RunSucceeded, v1beta1.RunFailed, v1beta1.RunInterrupted, v1beta1.RunRunning, "missing"} {
		v := seen(v1beta1.PhaseReady, "", nil, runOf(v1beta1.RunApply, result))
		if result == "missing" {
			v.runs = nil
		}
		var out strings.Builder
		s := kube.NewSession(nil, &out, &out)
		_, refusal := (&approveOptions{id: somePlan}).present(s, v)
		err := (&follower{s: s, first: v}).concludeApply(v, approval)
		for _, said := range []string{fmt.Sprint(refusal), fmt.Sprint(out.String(), err)} {
			if strings.Contains(said, "was applied") != (result == v1beta1.RunSucceeded) {
				t.Errorf("of a Run that is %s: %s", result, said)
			}
		}
	}
}
