// Package report turns runs into Runs and events.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/blob"
	"github.com/provideriac/provider-iac/internal/queue"
	"github.com/provideriac/provider-iac/internal/run"
	"github.com/provideriac/provider-iac/internal/store"
)

const (
	// history is how many Runs are kept beside the pending plan's.
	history = 10

	maxChanges = 500
)

// A Reporter implements queue.Reporter.
type Reporter struct {
	// Client must not read from a cache: Runs are too large to hold in memory.
	Client client.Client
	Events event.Recorder
	Log    logr.Logger
}

// RunName returns the name of a Workspace's nth Run.
func RunName(workspace string, n int) string {
	return shorten(workspace, 240) + "-" + strconv.Itoa(n)
}

func shorten(name string, limit int) string {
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
	err := r.write(ctx, &report)
	if err == nil && report.Result != v1beta1.RunRunning {
		err = r.prune(ctx, &report)
	}
	if err != nil && !kerrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		r.Log.Error(err, "Cannot report a run", "namespace", report.Owner.Namespace, "name", report.Owner.Name, "run", report.Lease.Run)
	}
}

func (r *Reporter) announce(report *queue.Report) {
	o := report.Owner
	ws := &v1beta1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, UID: types.UID(o.UID)}}
	name, kind := RunName(o.Name, report.Lease.Run), string(report.Type())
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

func (r *Reporter) write(ctx context.Context, report *queue.Report) error {
	o := report.Owner
	obj := &v1beta1.Run{}
	key := client.ObjectKey{Namespace: o.Namespace, Name: RunName(o.Name, report.Lease.Run)}
	if err := r.Client.Get(ctx, key, obj); client.IgnoreNotFound(err) != nil {
		return err
	}
	if !owns(o, obj) {
		obj.Status = v1beta1.RunStatus{} // It is an earlier Workspace's of this name.
	}
	if obj.Status.CompletionTime != nil && report.Result == v1beta1.RunRunning {
		return nil // The run has been superseded, and does not know it yet.
	}
	obj.Namespace, obj.Name = key.Namespace, key.Name
	obj.Labels = map[string]string{v1beta1.LabelWorkspace: shorten(o.Name, 63)}
	obj.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: v1beta1.SchemeGroupVersion.String(), Kind: v1beta1.WorkspaceKind, Name: o.Name, UID: types.UID(o.UID), Controller: new(true),
	}}
	obj.Spec = v1beta1.RunSpec{
		WorkspaceRef: v1beta1.WorkspaceReference{Name: o.Name}, Number: report.Lease.Run, Type: report.Type(), Trigger: report.Lease.Trigger,
	}
	fill(&obj.Status, report)
	if obj.ResourceVersion != "" {
		return r.Client.Update(ctx, obj)
	}
	if report.Lease.Kind == run.KindApply && report.Plan != nil {
		plan := &v1beta1.Run{}
		if r.Client.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: RunName(o.Name, report.Plan.Run)}, plan) == nil {
			obj.Status.Changes = plan.Status.Changes
		}
	}
	return r.Client.Create(ctx, obj)
}

func owns(o store.Owner, obj *v1beta1.Run) bool {
	ref := metav1.GetControllerOf(obj)
	return ref != nil && string(ref.UID) == o.UID
}

// fill keeps what an earlier report said and this one does not.
func fill(s *v1beta1.RunStatus, report *queue.Report) {
	s.Result, s.Message = report.Result, strings.TrimSpace(report.Message+" "+report.Warning)
	s.Revision, s.Log, s.Diff = cmp.Or(report.Revision, s.Revision), cmp.Or(report.Log, s.Log), report.Changes.Diff
	s.StartTime = new(metav1.NewTime(report.Lease.Started))
	if !report.Ended.IsZero() {
		s.CompletionTime = new(metav1.NewTime(report.Ended))
	}
	if p := report.Plan; p != nil {
		s.Plan = new(Summary(p.ID, p.Saved.Counts))
	}
	if changes := report.Changes.Changes; changes != nil {
		s.Changes = nil
		for _, c := range changes[:min(len(changes), maxChanges)] {
			s.Changes = append(s.Changes, v1beta1.Change{Address: run.Cut(c.Address, 512), Action: string(c.Action)})
		}
	}
}

// prune deletes old Runs, and closes any whose end was never reported.
func (r *Reporter) prune(ctx context.Context, report *queue.Report) error {
	runs := &v1beta1.RunList{}
	if err := r.Client.List(ctx, runs, client.InNamespace(report.Owner.Namespace),
		client.MatchingLabels{v1beta1.LabelWorkspace: shorten(report.Owner.Name, 63)}); err != nil {
		return err
	}
	others := slices.DeleteFunc(runs.Items, func(obj v1beta1.Run) bool {
		return !owns(report.Owner, &obj) || report.Pending != nil && report.Pending.Run == obj.Spec.Number
	})
	slices.SortFunc(others, func(a, b v1beta1.Run) int { return b.Spec.Number - a.Spec.Number })
	var errs []error
	for i := range others {
		switch obj := &others[i]; {
		case i >= history:
			errs = append(errs, client.IgnoreNotFound(r.Client.Delete(ctx, obj)))
		case obj.Status.Result == v1beta1.RunRunning && obj.Spec.Number < report.Lease.Run:
			obj.Status.Result, obj.Status.Message = v1beta1.RunUnknown, "The run's result was stored, but could not be reported here."
			errs = append(errs, r.Client.Update(ctx, obj))
		}
	}
	return errors.Join(errs...)
}
