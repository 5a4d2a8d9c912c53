package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/report"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func labelsOf(planner client.ObjectKey) client.MatchingLabels {
	return client.MatchingLabels{v1beta1.LabelPlanner: planner.Name, v1beta1.LabelPlannerNamespace: planner.Namespace}
}

// runKey names a preview's Run. A planner or a Workspace that is made anew gets new ones.
func (p *pull) runKey(t target) client.ObjectKey {
	both := run.Digest([]string{string(p.s.planner.UID), string(t.uid)})[:8]
	return client.ObjectKey{
		Namespace: cmp.Or(t.tenant.Namespace, p.s.Namespace),
		Name:      fmt.Sprintf("%s-pr%d-%s", report.Shorten(t.id.Name, 200), p.Number, both),
	}
}

// newRun returns a Run with no result. Its owner is not its controller, which is how a
// Workspace knows the Runs of its own history.
func (p *pull) newRun(t target, spec v1beta1.PreviewSpec, trigger string) *v1beta1.Run {
	key, planner := p.runKey(t), p.s.planner
	owner := metav1.OwnerReference{APIVersion: v1beta1.SchemeGroupVersion.String(), Kind: v1beta1.BranchPlannerKind, Name: planner.Name, UID: planner.UID}
	if key.Namespace != planner.Namespace {
		owner = metav1.OwnerReference{APIVersion: scope.Kind(t.id.Namespace).GroupVersion().String(), Kind: v1beta1.WorkspaceKind, Name: t.id.Name, UID: t.uid}
	}
	r := &v1beta1.Run{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: labelsOf(p.s.key), OwnerReferences: []metav1.OwnerReference{owner}},
		Spec:       v1beta1.RunSpec{WorkspaceRef: v1beta1.WorkspaceReference{Name: t.id.Name}, Type: v1beta1.RunPreview, Trigger: trigger, Preview: &spec},
		Status:     v1beta1.RunStatus{StartTime: new(metav1.Now())},
	}
	r.Labels[v1beta1.LabelPullRequest] = strconv.FormatInt(p.Number, 10)
	if report.Label(r, t.id.Name, t.tenant); t.id.Namespace == "" {
		r.Spec.WorkspaceScope = v1beta1.ScopeCluster
	}
	return r
}

// conclude puts a result into a Run. Its plan has no id, so nothing can approve it.
func conclude(r *v1beta1.Run, result *run.Result, err error) {
	s := &r.Status
	s.Revision, s.Log, s.CompletionTime = result.Revision, result.Log, new(metav1.Now())
	if err != nil {
		report.Conclude(s, v1beta1.RunFailed, run.Truncate(err.Error(), maxMessage))
		// What fails before it has all its modules and providers may pass, and is cheap to try again.
		if run.ClassOf(err) == run.Stale || result.Identity == "" {
			r.Spec.Preview.Basis = ""
		}
		return
	}
	plan := result.Report
	report.Conclude(s, v1beta1.RunSucceeded, strings.TrimSpace(plan.Counts.String()+". "+result.Warning))
	// Deletes come first, so that they are never among what is cut.
	harmless := func(c run.Change) int {
		return slices.Index([]bool{c.Action == run.Delete || c.Action == run.Replace, true}, true)
	}
	slices.SortStableFunc(plan.Changes, func(a, b run.Change) int { return harmless(a) - harmless(b) })
	s.Plan, s.Changes, s.Diff = new(report.Summary("", plan.Counts)), report.Changes(plan.Changes), plan.Diff
}

// lighten drops from a Run that has been filed what no comment shows.
func (s *session) lighten(r *v1beta1.Run) *v1beta1.Run {
	if r.Status.Log, r.ManagedFields = "", nil; s.planner.Spec.Detail != v1beta1.DetailFull {
		r.Status.Diff = ""
	}
	return r
}

// file makes the API server's Run that of the preview's last result.
func (p *pull) file(ctx context.Context, key client.ObjectKey, v *preview) error {
	if v.run == nil || v.skipped {
		return p.unfile(ctx, key, v)
	}
	if v.filed {
		return nil
	}
	v.stored = true
	r, old := v.run.DeepCopy(), &v1beta1.Run{}
	err := p.s.Live.Get(ctx, key, old)
	if r.ResourceVersion = old.ResourceVersion; err == nil {
		err = p.s.Live.Update(ctx, r)
	} else if kerrors.IsNotFound(err) {
		err = p.s.Live.Create(ctx, r)
	}
	// A claim's Workspace can outlive its namespace.
	if err != nil && !kerrors.IsNotFound(err) && !kerrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return fmt.Errorf("cannot write Run %s: %w", key, err)
	}
	v.run, v.filed = p.s.lighten(v.run), true
	return nil
}

func (p *pull) unfile(ctx context.Context, key client.ObjectKey, v *preview) error {
	if v.stored {
		r := &v1beta1.Run{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		if err := p.s.Live.Delete(ctx, r); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot delete Run %s: %w", key, err)
		}
	}
	v.stored, v.filed = false, false
	return nil
}

// keepOnly cancels the other previews, and deletes their Runs.
func (p *pull) keepOnly(ctx context.Context, wanted map[client.ObjectKey]bool) (failure error) {
	for key, v := range p.previews {
		if wanted[key] {
			continue
		}
		v.stop()
		if err := p.unfile(ctx, key, v); err != nil {
			failure = err
		} else {
			delete(p.previews, key)
		}
	}
	return failure
}

// deleteRuns leaves none of a deleted planner's. It cannot own those in other namespaces.
func (r *reconciler) deleteRuns(ctx context.Context, planner client.ObjectKey) error {
	runs := &metav1.PartialObjectMetadataList{}
	runs.SetGroupVersionKind(v1beta1.SchemeGroupVersion.WithKind("RunList"))
	errs := []error{r.Live.List(ctx, runs, labelsOf(planner))}
	for i := range runs.Items {
		meta := metav1.ObjectMeta{Namespace: runs.Items[i].Namespace, Name: runs.Items[i].Name}
		errs = append(errs, client.IgnoreNotFound(r.Live.Delete(ctx, &v1beta1.Run{ObjectMeta: meta})))
	}
	return errors.Join(errs...)
}
