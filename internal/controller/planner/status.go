package planner

import (
	"context"
	"errors"
	"maps"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const maxListed, maxMessage = 100, 4 << 10

// saveStatus writes the outcome of a poll to the planner's status, if the status would change.
func (s *plannerState) saveStatus(ctx context.Context, planner *v1beta1.BranchPlanner, workspaces int, failure error) error {
	before, status := planner.DeepCopy(), &planner.Status
	ready, synced := xpv2.Available(), xpv2.ReconcileSuccess()
	if failure != nil {
		ready, synced = failedCondition(xpv2.TypeReady, failure), failedCondition(xpv2.TypeSynced, failure)
	} else {
		status.Workspaces, status.PullRequests = workspaces, s.pullRequestStatuses(status.PullRequests)
		if err := s.firstSyncError(); err != nil {
			synced = failedCondition(xpv2.TypeSynced, err)
		}
	}
	status.ObservedGeneration = planner.Generation
	status.SetConditions(ready.WithObservedGeneration(planner.Generation), synced.WithObservedGeneration(planner.Generation))
	if equality.Semantic.DeepEqual(before.Status, *status) {
		return nil
	}
	if synced.Status == corev1.ConditionFalse && synced.Message != before.Status.GetCondition(xpv2.TypeSynced).Message {
		s.log.Info("A BranchPlanner is in trouble", "namespace", planner.Namespace, "name", planner.Name, "message", synced.Message)
	}
	return client.IgnoreNotFound(s.Live.Status().Patch(ctx, planner, client.MergeFrom(before)))
}

// pullRequestStatuses builds status.pullRequests. It keeps the earlier entry of a pull request
// whose commit status this process has not set.
func (s *plannerState) pullRequestStatuses(earlier []v1beta1.PullRequestStatus) (list []v1beta1.PullRequestStatus) {
	for _, number := range slices.Sorted(maps.Keys(s.pulls)) {
		p := s.pulls[number]
		same := slices.IndexFunc(earlier, func(e v1beta1.PullRequestStatus) bool { return e.Number == number && e.Commit == p.Head })
		if p.status.State != "" && p.Head != "" {
			list = append(list, v1beta1.PullRequestStatus{Number: number, Commit: p.Head, State: string(p.status.State), Message: p.status.Description})
		} else if same >= 0 {
			list = append(list, earlier[same])
		}
	}
	return list[max(0, len(list)-maxListed):]
}

func failedCondition(t xpv2.ConditionType, err error) xpv2.Condition {
	return xpv2.Condition{Type: t, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now(), Reason: conditionReason(err), Message: run.Truncate(err.Error(), maxMessage)}
}

func conditionReason(err error) xpv2.ConditionReason {
	_, setup := errors.AsType[setupError](err)
	_, limited := errors.AsType[*forge.RateLimitError](err)
	switch {
	case setup:
		return "Misconfigured"
	case limited:
		return "RateLimited"
	case errors.Is(err, forge.ErrCredentials):
		return "BadCredentials"
	case errors.Is(err, forge.ErrForbidden):
		return "Forbidden"
	case errors.Is(err, forge.ErrNotFound):
		return "NotFound"
	case errors.Is(err, forge.ErrUnavailable):
		return "ForgeUnavailable"
	}
	return xpv2.ReasonReconcileError
}
