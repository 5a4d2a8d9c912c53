package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/kube/statesecrets"
)

// NewAction returns an action on a Workspace, with a name of its own and in the namespace where it belongs.
func (s *Session) NewAction(t *Target, spec v1beta1.WorkspaceActionSpec) *v1beta1.WorkspaceAction {
	spec.WorkspaceRef = v1beta1.ActionTarget{Name: t.Key.Name, Scope: scope.Of(t.Key.Namespace)}
	meta := metav1.ObjectMeta{Namespace: t.Namespace, Name: RequestName(t.Key.Name, strings.ToLower(string(spec.Type))+"-"+rand.String(5))}
	if s.Admin || administrative(&spec) {
		meta.Namespace, spec.WorkspaceRef.Namespace = s.ProviderNamespace, t.Key.Namespace
	}
	return &v1beta1.WorkspaceAction{ObjectMeta: meta, Spec: spec}
}

// RequestName returns a name for a request to a Workspace, however long that one's is.
func RequestName(workspace, suffix string) string {
	return strings.TrimRight(workspace[:min(len(workspace), 200)], ".-") + "-" + suffix
}

func administrative(spec *v1beta1.WorkspaceActionSpec) bool {
	switch spec.Type {
	case v1beta1.ActionForceUnlock, v1beta1.ActionImportState, v1beta1.ActionExportState, v1beta1.ActionRestoreState:
		return spec.WorkspaceRef.Scope == v1beta1.ScopeCluster
	default:
		return false
	}
}

// CreateFor creates an action, or a Secret that it needs, and explains a refusal.
func CreateFor(ctx context.Context, c client.Client, a *v1beta1.WorkspaceAction, obj client.Object) error {
	err := c.Create(ctx, obj)
	if administrative(&a.Spec) && (kerrors.IsForbidden(err) || kerrors.IsNotFound(err)) {
		return fmt.Errorf("the state of a cluster-scoped Workspace is for administrators, who act in the provider's namespace (--provider-namespace): %w", err)
	}
	return err
}

// Act has an action carried out, removes it, and returns the provider's message. If the
// time runs out, removing it withdraws it, unless the provider has begun.
func (s *Session) Act(ctx context.Context, a *v1beta1.WorkspaceAction, timeout time.Duration) (string, error) {
	return s.act(ctx, a, timeout, nil)
}

// act calls then, if there is one, while the action that has succeeded still exists.
func (s *Session) act(ctx context.Context, a *v1beta1.WorkspaceAction, timeout time.Duration, then func(client.Client) error) (string, error) {
	c, err := s.Client()
	if err != nil {
		return "", err
	}
	if err = CreateFor(ctx, c, a, a); err == nil || ctx.Err() != nil { // An interrupted request may have arrived.
		defer s.Remove(ctx, a)
	}
	if err != nil {
		return "", err
	}
	err = s.Await(ctx, timeout, a,
		func() bool { return a.Status.Result != "" },
		func() bool { return a.Status.Result != "" && a.Status.Result != v1beta1.ActionPending })
	switch {
	case errors.Is(err, ErrTimeout):
		return "", Exitf(ExitTimeout, "%s has not ended in %s, and is withdrawn unless it has begun. %s", a.Spec.Type, timeout, a.Status.Message)
	case err != nil:
		return "", err
	case a.Status.Result == v1beta1.ActionFailed:
		return "", fmt.Errorf("%s failed: %s", a.Spec.Type, a.Status.Message)
	case then != nil:
		err = then(c)
	}
	return a.Status.Message, err
}

// PushState makes state a Workspace's, and returns the provider's message. It leaves
// no Secret and no action behind.
func (s *Session) PushState(ctx context.Context, t *Target, state []byte, force bool, timeout time.Duration) (string, error) {
	if len(state) > statesecrets.MaxState {
		return "", fmt.Errorf("the state is over %d MiB", statesecrets.MaxState>>20)
	}
	c, err := s.Client()
	if err != nil {
		return "", err
	}
	a := s.NewAction(t, v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionImportState, Force: force})
	a.Spec.SecretName = a.Name
	var made []client.Object
	defer func() { s.Remove(ctx, made...) }()
	for _, secret := range statesecrets.Split(client.ObjectKeyFromObject(a), state) {
		err := CreateFor(ctx, c, a, secret)
		if err == nil || ctx.Err() != nil { // An interrupted request may have arrived.
			made = append(made, secret)
		}
		if err != nil {
			return "", err
		}
	}
	return s.Act(ctx, a, timeout)
}

// PullState returns a version of a Workspace's state; 0 is the present one. The
// Secrets that carry it go with the action.
func (s *Session) PullState(ctx context.Context, t *Target, version int, timeout time.Duration) (state []byte, err error) {
	a := s.NewAction(t, v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionExportState, Version: version})
	a.Spec.SecretName = a.Name
	_, err = s.act(ctx, a, timeout, func(c client.Client) (err error) {
		state, err = statesecrets.Join(ctx, c, client.ObjectKeyFromObject(a))
		return err
	})
	return state, err
}
