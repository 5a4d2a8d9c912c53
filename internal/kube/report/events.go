package report

import (
	"errors"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// Normal returns an event that needs nobody's attention.
func Normal(why reason.Reason, message string) event.Event {
	return event.Normal(event.Reason(why), message)
}

// Warning returns an event about a problem.
func Warning(why reason.Reason, message string) event.Event {
	return event.Warning(event.Reason(why), errors.New(message))
}

func (r *Reporter) emitEvents(report *Run) {
	owner := report.Owner
	ws := scope.New(client.ObjectKey{Namespace: owner.Namespace, Name: owner.Name})
	ws.SetUID(types.UID(owner.UID))
	text := "Run " + RunName(owner, report.Lease.Run)
	if report.Revision != "" {
		text += " at " + report.Revision
	}
	text += ": " + report.Message
	reasons := reason.ForPlan(report.Lease.Destroy)
	if report.Lease.Kind == run.KindApply {
		reasons = reason.ForApply(report.Lease.Destroy)
	}

	if report.Warning != "" {
		r.Events.Event(ws, Warning(reason.RunWarning, report.Warning))
	}
	switch plan := report.Plan; {
	case report.Result == v1beta1.RunFailed:
		r.Events.Event(ws, Warning(reasons.Failed, text))
	case report.Result == v1beta1.RunInterrupted:
		r.Events.Event(ws, Warning(reasons.Interrupted, text))
	case report.Milestone:
		r.Events.Event(ws, Normal(reasons.Progress, text))
	case report.Result != v1beta1.RunSucceeded || plan == nil:
	case report.FoundDrift():
		r.Events.Event(ws, Warning(reason.DriftFound, fmt.Sprintf("%s Plan %s would repair %s", text, plan.ID, plan.Saved.Addresses)))
	default:
		r.Events.Event(ws, Normal(reasons.Succeeded, text+" Plan "+plan.ID))
	}
}
