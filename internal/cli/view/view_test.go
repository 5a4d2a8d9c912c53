package view

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
)

const somePlan = "p0123456789ab"

var (
	planRun  = runOf(v1beta1.RunPlan, v1beta1.RunSucceeded)
	applyRun = runOf(v1beta1.RunApply, v1beta1.RunSucceeded)

	paused    = map[string]string{meta.AnnotationKeyReconciliationPaused: "true"}
	requested = map[string]string{meta.AnnotationKeyReconcileRequestedAt: "now"}
)

func runOf(kind v1beta1.RunType, result v1beta1.RunResult) v1beta1.Run {
	var r v1beta1.Run
	r.Name, r.Spec.Type, r.Spec.Number = "db-1", kind, 1
	if kind == v1beta1.RunApply && result == v1beta1.RunSucceeded {
		r = showing(r, v1beta1.PhaseReady, reason.UpToDate)
	}
	r.Status.Result, r.Status.Plan = result, &v1beta1.PlanSummary{ID: somePlan, Add: 1}
	if IsPlan(&r) {
		r.Labels = map[string]string{v1beta1.LabelPending: "true"}
	}
	return r
}

// showing returns a Run to which the provider has copied a phase.
func showing(r v1beta1.Run, phase v1beta1.Phase, why reason.Reason) v1beta1.Run {
	r.Annotations = map[string]string{v1beta1.AnnotationWorkspacePhase: string(phase), v1beta1.AnnotationWorkspaceReason: string(why)}
	return r
}

// ofWorkspace returns the view of a caller who may read the Workspace. The message is empty, since
// no decision may depend on it.
func ofWorkspace(phase v1beta1.Phase, why reason.Reason, annotations map[string]string, last v1beta1.Run) *View {
	ws := &v1beta1.Workspace{}
	ws.Annotations = annotations
	at := &ws.Status.AtProvider
	at.Phase, at.Reason, at.LastRun = phase, string(why), last.Name
	if IsPlan(&last) {
		at.Plan = *last.Status.Plan
	}
	return &View{Target: Target{Workspace: ws}, Runs: Runs{last}}
}

// ofClaim returns a tenant's view, through a claim of generation 2 with these status fields.
func ofClaim(t *testing.T, status string, last v1beta1.Run) *View {
	claim := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{apiVersion: example.org/v1, kind: Bucket, metadata: {generation: 2}, status: {"+status+"}}"), claim); err != nil {
		t.Fatal(err)
	}
	return &View{Target: Target{Claim: claim, OnlyWorkspace: true}, Runs: Runs{last}}
}

func approved(v *View) *View {
	v.Approved = true
	return v
}
