package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// A NoWorkspaceError is for a claim or composite behind which the caller sees none.
// A tenant sees a cluster-scoped Workspace only once it has run.
type NoWorkspaceError struct {
	Claim *unstructured.Unstructured
}

func (e *NoWorkspaceError) Error() string {
	phase, message := ClaimStatus(e.Claim)
	text := strings.ToLower(e.Claim.GetKind()) + "/" + e.Claim.GetName() + " has no Workspace that has run yet"
	if says := strings.Trim(string(phase)+": "+message, ": "); says != "" {
		text += ". Its status says " + says
	}
	return text
}

// ClaimStatus returns what a Composition has copied from the Workspace to a claim or a
// composite, or else the message of a condition that is not True.
func ClaimStatus(claim *unstructured.Unstructured) (v1beta1.Phase, string) {
	phase, _, _ := unstructured.NestedString(claim.Object, "status", "phase")
	message, _, _ := unstructured.NestedString(claim.Object, "status", "message")
	if phase != "" {
		return v1beta1.Phase(phase), message
	}
	conditions, _, _ := unstructured.NestedSlice(claim.Object, "status", "conditions")
	for _, item := range conditions {
		if c, ok := item.(map[string]any); ok && c["status"] != "True" {
			text, _ := c["message"].(string)
			message = cmp.Or(message, text)
		}
	}
	return "", message
}

// ClaimBehind reports whether Crossplane has yet to see an edit of a claim or a composite.
// Older versions record no generation, and none does for one that is being deleted.
func ClaimBehind(claim *unstructured.Unstructured) bool {
	if claim == nil || claim.GetDeletionTimestamp() != nil {
		return false
	}
	seen := claimCondition(claim, xpv2.TypeSynced).ObservedGeneration
	if seen == 0 {
		seen, _, _ = unstructured.NestedInt64(claim.Object, "status", "observedGeneration")
	}
	return seen != 0 && seen < claim.GetGeneration()
}

// ClaimUnready reports whether a claim or a composite says that some part of it is not Ready.
func ClaimUnready(claim *unstructured.Unstructured) bool {
	return claim != nil && claimCondition(claim, xpv2.TypeReady).Status == corev1.ConditionFalse
}

func claimCondition(claim *unstructured.Unstructured, kind xpv2.ConditionType) xpv2.Condition {
	var typed struct {
		Status xpv2.ConditionedStatus `json:"status"`
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(claim.Object, &typed) // Conditions of another shape tell nothing.
	return typed.Status.GetCondition(kind)
}

// Mapping finds a kind by any of kubectl's spellings.
func (s *Session) Mapping(kind string) (*meta.RESTMapping, error) {
	config, err := s.Config()
	if err != nil {
		return nil, err
	}
	live, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	cached := memory.NewMemCacheClient(live)
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(cached), cached, func(text string) { s.Warnf("%s", text) })
	var found schema.GroupVersionKind
	versioned, resource := schema.ParseResourceArg(strings.ToLower(kind))
	if versioned != nil {
		found, _ = mapper.KindFor(*versioned)
	}
	if found.Empty() {
		found, err = mapper.KindFor(resource.WithVersion(""))
	}
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the server has no resource type %q", kind)
	}
	if err != nil {
		return nil, err
	}
	return mapper.RESTMapping(found.GroupKind(), found.Version)
}

func (s *Session) findComposed(ctx context.Context, kind, name string) ([]*Target, error) {
	c, namespace, err := s.Connect()
	if err != nil {
		return nil, err
	}
	mapping, err := s.Mapping(kind)
	if err != nil {
		return nil, err
	}
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(mapping.GroupVersionKind)
	obj.SetName(name)
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		obj.SetNamespace(namespace)
	}
	missing := c.Get(ctx, client.ObjectKeyFromObject(obj), obj)

	var targets []*Target
	switch composite, _, _ := unstructured.NestedString(obj.Object, "spec", "resourceRef", "name"); {
	case kerrors.IsNotFound(missing):
		targets, err = s.leftBy(ctx, obj, namespace)
	case kerrors.IsForbidden(missing) && obj.GetNamespace() == "":
		targets, err = s.listCluster(ctx, namespace, client.MatchingLabels{v1beta1.LabelComposite: name})
	case missing != nil:
	case composite != "":
		targets, err = s.listCluster(ctx, namespace, client.MatchingLabels{v1beta1.LabelClaimName: name, v1beta1.LabelComposite: composite})
	default:
		targets, err = s.composedBy(ctx, c, obj)
	}
	switch {
	case err != nil:
		return nil, err
	case len(targets) == 0 && missing != nil:
		return nil, missing
	case len(targets) == 0:
		return nil, &NoWorkspaceError{Claim: obj}
	case missing == nil:
		for _, t := range targets {
			t.Claim, t.Only = obj, len(targets) == 1
		}
	}
	return targets, nil
}

// composedBy returns a composite's Workspaces, at any depth.
func (s *Session) composedBy(ctx context.Context, c client.Client, composite *unstructured.Unstructured) ([]*Target, error) {
	// The label names the composite at the top.
	labels := client.MatchingLabels{v1beta1.LabelComposite: cmp.Or(composite.GetLabels()[v1beta1.LabelComposite], composite.GetName())}
	targets, err := s.listNamespaced(ctx, composite.GetNamespace(), labels)
	if err == nil && composite.GetNamespace() == "" {
		var others []*Target
		others, err = s.listCluster(ctx, "", labels)
		targets = append(targets, others...)
	}
	return slices.DeleteFunc(targets, func(t *Target) bool { return t.Workspace != nil && !below(ctx, c, t.Workspace, composite) }), err
}

// below follows owner references, since composites of two kinds can have one name. Where
// they cannot be followed, the label stands.
func below(ctx context.Context, c client.Client, obj, composite client.Object) bool {
	for depth := range 10 {
		refs := obj.GetOwnerReferences()
		if len(refs) == 0 {
			return depth == 0
		}
		ref := cmp.Or(metav1.GetControllerOf(obj), &refs[0])
		if ref.UID == composite.GetUID() {
			return true
		}
		owner := &unstructured.Unstructured{}
		owner.SetGroupVersionKind(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
		if c.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: ref.Name}, owner) != nil {
			return ref.Name != composite.GetName()
		}
		obj = owner
	}
	return false
}

// leftBy returns the Workspaces that a deleted claim or composite has left to be
// destroyed. The labels give no kind, so one that lives on is another's of that name.
func (s *Session) leftBy(ctx context.Context, gone *unstructured.Unstructured, namespace string) ([]*Target, error) {
	label := v1beta1.LabelClaimName
	if gone.GetNamespace() == "" {
		label = v1beta1.LabelComposite
	}
	targets, err := s.listCluster(ctx, namespace, client.MatchingLabels{label: gone.GetName()})
	if err != nil {
		return nil, err
	}
	others, err := s.listNamespaced(ctx, namespace, client.MatchingLabels{v1beta1.LabelComposite: gone.GetName()})
	if err != nil && !kerrors.IsForbidden(err) {
		return nil, err
	}
	var left []*Target
	for _, t := range append(targets, others...) {
		deleting := t.Workspace != nil && t.Workspace.GetDeletionTimestamp() != nil
		if t.Workspace == nil {
			runs, err := s.Runs(ctx, t)
			if err != nil {
				return nil, err
			}
			deleting = slices.ContainsFunc(runs, func(r v1beta1.Run) bool {
				return r.Spec.Type == v1beta1.RunDestroyPlan || r.Spec.Type == v1beta1.RunDestroy
			})
		}
		if deleting {
			left = append(left, t)
		}
	}
	return left, nil
}
