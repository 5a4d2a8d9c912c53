// Package report turns runs into Runs and events.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/schedule/queue"
)

// A Reporter implements queue.Reporter.
type Reporter struct {
	// Client must not read from a cache: Runs are too large to hold in memory.
	Client client.Client
	Events event.Recorder
	Log    logr.Logger

	// Namespace is the provider's, for the Runs that have no tenant's to go to.
	Namespace string
}

// RunName returns the name of a Workspace's nth Run. Workspaces of one name and
// two scopes can share a tenant.
func RunName(o record.Owner, n int) string {
	if o.Namespace == "" {
		return Shorten(o.Name, 240) + "-c" + strconv.Itoa(n)
	}
	return Shorten(o.Name, 240) + "-" + strconv.Itoa(n)
}

// Shorten cuts a name to a limit, and keeps it distinct.
func Shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	return strings.TrimRight(name[:limit-9], ".-") + "-" + blob.Sum([]byte(name))[:8]
}

// Summary returns a plan as the API shows it.
func Summary(id string, c run.Counts) v1beta1.PlanSummary {
	return v1beta1.PlanSummary{ID: id, Add: c.Add, Change: c.Change, Destroy: c.Destroy, Other: c.Other}
}

// Report implements queue.Reporter.
func (r *Reporter) Report(ctx context.Context, report queue.Report) {
	r.announce(&report)
	err := r.file(ctx, cmp.Or(report.Owner.Namespace, report.Tenant.Namespace, r.Namespace), &report)
	if report.Owner.Namespace == "" && (kerrors.IsNotFound(err) || kerrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)) {
		// The claim's namespace has gone, and an administrator may have a destroy to approve.
		err = r.file(ctx, r.Namespace, &report)
	}
	if err != nil && !kerrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		r.Log.Error(err, "Cannot report a run", "namespace", report.Owner.Namespace, "name", report.Owner.Name, "run", report.Lease.Run)
	}
}

func (r *Reporter) announce(report *queue.Report) {
	o := report.Owner
	ws := scope.New(client.ObjectKey{Namespace: o.Namespace, Name: o.Name})
	ws.SetUID(types.UID(o.UID))
	name, kind := RunName(o, report.Lease.Run), string(report.Type())
	text := "Run " + name
	if report.Revision != "" {
		text += " at " + report.Revision
	}
	text += ": " + report.Message

	if report.Warning != "" {
		r.Events.Event(ws, event.Warning("RunWarning", errors.New(report.Warning)))
	}
	switch plan := report.Plan; {
	case report.Result == v1beta1.RunFailed, report.Result == v1beta1.RunInterrupted:
		r.Events.Event(ws, event.Warning(event.Reason(kind+string(report.Result)), errors.New(text)))
	case report.Milestone:
		r.Events.Event(ws, event.Normal(event.Reason(kind+"Progress"), text))
	case report.Result != v1beta1.RunSucceeded || plan == nil:
	case report.Lease.Kind == run.KindPlan && plan.Drift:
		r.Events.Event(ws, event.Warning("DriftFound", fmt.Errorf("%s Plan %s would repair %s", text, plan.ID, plan.Saved.Addresses)))
	default:
		r.Events.Event(ws, event.Normal(event.Reason(kind+"Succeeded"), text+" Plan "+plan.ID))
	}
}
