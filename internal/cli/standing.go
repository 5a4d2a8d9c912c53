package cli

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/kube"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// A standing is how a Workspace is doing. Its JSON is the output of status.
type standing struct {
	Namespace string                 `json:"namespace"`
	Name      string                 `json:"name"`
	Scope     v1beta1.WorkspaceScope `json:"scope,omitempty"`
	Claim     string                 `json:"claim,omitempty"`

	// From is Workspace, or for a caller who may not read that, Claim or Runs.
	From string `json:"from"`

	Phase     v1beta1.Phase        `json:"phase"`
	Paused    bool                 `json:"paused,omitempty"`
	Message   string               `json:"message,omitempty"`
	Plan      *v1beta1.PlanSummary `json:"plan,omitempty"`
	Drifted   string               `json:"drifted,omitempty"`
	Resources *int                 `json:"resources,omitempty"`
	Revision  string               `json:"revision,omitempty"`
	LastRun   string               `json:"lastRun,omitempty"`
}

// Where a standing comes from.
const (
	fromWorkspace = "Workspace"
	fromClaim     = "Claim"
	fromRuns      = "Runs"
)

// The provider's words for some of the reasons to wait. More may follow them.
const (
	messageApprove   = "Approve with: "
	messageForbidden = "The management policies do not allow it to be applied."
	messagePaused    = "Paused."
	messageQueued    = "A plan is queued."
)

func (v *view) standing() standing {
	st := v.standingByRuns()
	if v.Workspace != nil {
		st = v.standingByStatus()
	} else if v.Only {
		v.askClaim(&st)
	}
	switch {
	case strings.HasPrefix(st.Message, messagePaused) && (st.Paused || st.From == fromClaim):
		st.Paused, st.Message = true, strings.TrimSpace(strings.TrimPrefix(st.Message, messagePaused))
	case v.approved && st.Plan != nil && strings.Contains(st.Message, messageApprove):
		st.Phase, st.Message = v1beta1.PhasePending, counts(st.Plan)+". It is approved, and its apply has not started."
	}
	return st
}

// askClaim adds what the Runs cannot show. Where they differ otherwise, the claim is behind.
func (v *view) askClaim(st *standing) {
	phase, message := kube.ClaimStatus(v.Claim)
	id, _, _ := unstructured.NestedString(v.Claim.Object, "status", "planID")
	if last := v.last(); phase == "" || last != nil && last.Status.Result == v1beta1.RunRunning {
		return
	}
	if phase == v1beta1.PhaseBlocked || phase == v1beta1.PhasePending && id == "" || st.Plan != nil && st.Plan.ID == id {
		st.From, st.Phase, st.Message = fromClaim, phase, message
	}
}

// onlyRuns reports whether neither the Workspace nor its claim tells the caller its phase.
func (v *view) onlyRuns() bool {
	if v.Workspace != nil || !v.Only {
		return v.Workspace == nil
	}
	phase, _ := kube.ClaimStatus(v.Claim)
	return phase == ""
}

func (v *view) standingByStatus() standing {
	at := v.Workspace.GetStatus().AtProvider
	st := standing{
		Namespace: v.Namespace, Name: v.Key.Name, Scope: scope.Of(v.Key.Namespace), Claim: scope.Tenant(v.Workspace).Claim, From: fromWorkspace,
		Phase: cmp.Or(at.Phase, v1beta1.PhasePending), Paused: v.paused(), Message: at.Message, Plan: v.pending(),
		Resources: &at.ResourceCount, Revision: at.Revision, LastRun: at.LastRun,
	}
	if drift := v.Workspace.GetCondition(v1beta1.TypeDrifted); drift.Status == corev1.ConditionTrue {
		st.Drifted = drift.Message
	}
	return st
}

// standingByRuns cannot tell why a plan is held, nor see what stops a run from starting.
func (v *view) standingByRuns() standing {
	st := standing{Namespace: v.Namespace, Name: v.Key.Name, Scope: v1beta1.ScopeCluster, From: fromRuns, Phase: v1beta1.PhasePending, Plan: v.pending()}
	last := v.last()
	if last == nil {
		return st
	}
	st.Claim, st.LastRun, st.Message = last.Labels[v1beta1.LabelClaimName], last.Name, last.Status.Message
	switch running := last.Status.Result == v1beta1.RunRunning; {
	case running && isPlan(last):
		st.Phase = v1beta1.PhasePlanning
	case running && last.Spec.Type == v1beta1.RunApply:
		st.Phase = v1beta1.PhaseApplying
	case running, last.Spec.Type == v1beta1.RunDestroy && !failed(last):
		st.Phase = v1beta1.PhaseDestroying
	case failed(last):
		st.Phase = v1beta1.PhaseFailed
	case st.Plan != nil:
		st.Phase, st.Message = v1beta1.PhaseAwaitingApproval, counts(st.Plan)+". "+messageApprove+v.hint("approve")+" --plan "+st.Plan.ID
		if r := v.planRun(st.Plan.ID); r != nil && r.Spec.Trigger == lifecycle.TriggerCheck {
			st.Phase, st.Drifted = v1beta1.PhaseDrifted, run.Names(addresses(r))
		}
	case last.Status.Result == v1beta1.RunSucceeded && (!isPlan(last) || planID(last) == ""):
		st.Phase, st.Message = v1beta1.PhaseReady, ""
	}
	return st
}

func addresses(r *v1beta1.Run) []string {
	var all []string
	for _, c := range r.Status.Changes {
		all = append(all, c.Address)
	}
	return all
}

// claimStanding is for a claim whose Workspace the caller cannot see at all.
func claimStanding(claim *unstructured.Unstructured) standing {
	phase, message := kube.ClaimStatus(claim)
	return standing{
		Namespace: claim.GetNamespace(), Name: kube.Ref(claim), Claim: claim.GetName(), From: fromClaim,
		Phase: cmp.Or(phase, v1beta1.PhasePending), Message: cmp.Or(message, "No Workspace of it has run yet."),
	}
}

// exitCode says whether a phase needs a person.
func exitCode(phase v1beta1.Phase) int {
	switch phase {
	case v1beta1.PhaseFailed, v1beta1.PhaseBlocked:
		return kube.ExitFailed
	case v1beta1.PhaseAwaitingApproval, v1beta1.PhaseDrifted:
		return kube.ExitWaiting
	default:
		return 0
	}
}

// forbidden reports whether the management policies hold the plan, which no Approval changes.
func (st *standing) forbidden() bool {
	return (st.Phase == v1beta1.PhasePending || st.Phase == v1beta1.PhaseDrifted) && strings.Contains(st.Message, messageForbidden)
}

// exitCode says whether the Workspace needs a person.
func (st *standing) exitCode() int {
	if st.forbidden() {
		return kube.ExitWaiting
	}
	return exitCode(st.Phase)
}

// planning reports whether a plan is being made, or queued.
func (st *standing) planning() bool {
	return st.Phase == v1beta1.PhasePlanning || strings.HasPrefix(st.Message, messageQueued)
}

// exit ends a command that has said all there is to say.
func exit(code int) error {
	if code == 0 {
		return nil
	}
	return &kube.ExitError{Code: code}
}

// says puts a standing into sentences.
func (v *view) says() string {
	st := v.standing()
	return strings.TrimSpace("The Workspace is " + st.phase().text + ". " + st.Message)
}
