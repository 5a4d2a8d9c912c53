package report

import (
	"cmp"
	"context"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// history is how many Runs a Workspace keeps, beside the Run of its pending plan.
	history = 10

	// maxChanges is how many changes a Run lists.
	maxChanges = 500
)

// write creates or updates the Run object of a report.
func (r *Reporter) write(ctx context.Context, namespace string, report *Run) error {
	o := report.Owner
	obj := &v1beta1.Run{}
	key := client.ObjectKey{Namespace: namespace, Name: RunName(o, report.Lease.Run)}
	if err := r.Client.Get(ctx, key, obj); client.IgnoreNotFound(err) != nil {
		return err
	}
	if !owns(o, obj) {
		obj.Labels, obj.Annotations, obj.Status = nil, nil, v1beta1.RunStatus{} // The Run was left by an earlier Workspace of this name.
	}
	if obj.Status.CompletionTime != nil && report.Result == v1beta1.RunRunning {
		return nil // The run has been superseded, and does not know it yet.
	}
	obj.Namespace, obj.Name = key.Namespace, key.Name
	identify(obj, report)
	fill(&obj.Status, report)
	if obj.ResourceVersion != "" {
		return r.Client.Update(ctx, obj)
	}
	if report.Lease.Kind == run.KindApply && report.Plan != nil {
		plan := &v1beta1.Run{}
		if r.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: RunName(o, report.Plan.Run)}, plan) == nil {
			obj.Status.Changes = plan.Status.Changes
			if markPending(plan, nil) {
				_ = r.Client.Update(ctx, plan) // If this fails, prune tries again when the apply ends.
			}
		}
	}
	return r.Client.Create(ctx, obj)
}

// Label labels a Run with its Workspace and its claim. The Workspace's other labels are not
// copied, because a GitOps tool would then think that it manages the Run.
func Label(obj *v1beta1.Run, workspace string, tenant v1beta1.Tenant) {
	for label, value := range map[string]string{
		v1beta1.LabelWorkspace: Shorten(workspace, 63), v1beta1.LabelClaimName: tenant.Claim, v1beta1.LabelComposite: tenant.Composite,
	} {
		if value != "" {
			metav1.SetMetaDataLabel(&obj.ObjectMeta, label, value)
		}
	}
}

// identify sets a Run's labels, owner and spec.
func identify(obj *v1beta1.Run, report *Run) {
	o := report.Owner
	Label(obj, o.Name, report.Tenant)
	obj.OwnerReferences = []metav1.OwnerReference{{
		APIVersion: scope.Kind(o.Namespace).GroupVersion().String(), Kind: v1beta1.WorkspaceKind, Name: o.Name, UID: types.UID(o.UID), Controller: new(true),
	}}
	obj.Spec = v1beta1.RunSpec{
		WorkspaceRef: v1beta1.WorkspaceReference{Name: o.Name}, Number: report.Lease.Run, Type: report.Type(), Trigger: report.Lease.Trigger,
	}
	if o.Namespace == "" {
		obj.Spec.WorkspaceScope = v1beta1.ScopeCluster
	}
	markPending(obj, report.Pending)
}

// markPending labels a Run if its plan is the pending one, and reports whether the label has changed.
func markPending(obj *v1beta1.Run, pending *record.Plan) (changed bool) {
	_, was := obj.Labels[v1beta1.LabelPending]
	is := pending != nil && pending.Run == obj.Spec.Number
	delete(obj.Labels, v1beta1.LabelPending)
	if is {
		metav1.SetMetaDataLabel(&obj.ObjectMeta, v1beta1.LabelPending, "true")
	}
	return is != was
}

func owns(o record.Owner, obj *v1beta1.Run) bool {
	ref := metav1.GetControllerOf(obj)
	return ref != nil && string(ref.UID) == o.UID
}

// fill writes a report into a Run's status. It keeps what only an earlier report said.
func fill(s *v1beta1.RunStatus, report *Run) {
	Conclude(s, report.Result, strings.TrimSpace(report.Message+" "+report.Warning))
	s.Revision, s.Log, s.Diff = cmp.Or(report.Revision, s.Revision), cmp.Or(report.Log, s.Log), report.Changes.Diff
	s.StartTime = new(metav1.NewTime(report.Lease.Started))
	if !report.Ended.IsZero() {
		s.CompletionTime = new(metav1.NewTime(report.Ended))
	}
	if p := report.Plan; p != nil {
		s.Plan = new(Summary(p.ID, p.Saved.Counts))
	}
	if changes := report.Changes.Changes; changes != nil {
		s.Changes = Changes(changes)
	}
}

// Conclude sets a Run's result, message and conditions.
func Conclude(s *v1beta1.RunStatus, result v1beta1.RunResult, message string) {
	s.Result, s.Message = result, message
	switch result {
	case v1beta1.RunRunning:
		s.Conditions = s.Conditions.Working(string(result))
	case v1beta1.RunFailed, v1beta1.RunInterrupted:
		s.Conditions = s.Conditions.Failed(string(result), message)
	default:
		s.Conditions = s.Conditions.Done(string(result))
	}
}

// Changes returns a plan's changes as a Run lists them.
func Changes(changes []run.Change) []v1beta1.Change {
	var listed []v1beta1.Change
	for _, c := range changes[:min(len(changes), maxChanges)] {
		listed = append(listed, v1beta1.Change{Address: run.Truncate(c.Address, 512), Action: string(c.Action)})
	}
	return listed
}

// prune deletes old Runs, and corrects those that wrongly show as pending or running.
func (r *Reporter) prune(ctx context.Context, namespace string, report *Run) error {
	own, err := listRuns(ctx, r.Client, namespace, report.Owner)
	if err != nil {
		return err
	}
	var errs []error
	others := 0
	for i := range own {
		obj := &own[i]
		changed := markPending(obj, report.Pending)
		if obj.Labels[v1beta1.LabelPending] == "" {
			others++
			if others > history {
				errs = append(errs, client.IgnoreNotFound(r.Client.Delete(ctx, obj)))
				continue
			}
			if obj.Status.Result == v1beta1.RunRunning && obj.Spec.Number < report.Lease.Run {
				Conclude(&obj.Status, v1beta1.RunUnknown, "The run's result was stored, but could not be reported here.")
				changed = true
			}
		}
		if changed {
			errs = append(errs, r.Client.Update(ctx, obj))
		}
	}
	return errors.Join(errs...)
}
