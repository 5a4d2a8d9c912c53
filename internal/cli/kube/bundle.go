package kube

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/statesecrets"
	"github.com/provideriac/provider-iac/internal/tf/statebundle"
)

// PushBundle is PushState for a state with the files that its runs made. It never
// forces, and fails at once if the Workspace is blocked.
func (s *Session) PushBundle(ctx context.Context, t *Target, b *statebundle.Bundle, timeout time.Duration) (string, error) {
	content, err := b.Encode()
	if err != nil {
		return "", err
	}
	if len(content) > statesecrets.MaxState {
		return "", fmt.Errorf("the state, with the files that its runs made, is over %d MiB", statesecrets.MaxState>>20)
	}
	c, err := s.Client()
	if err != nil {
		return "", err
	}
	a := s.NewAction(t, v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionImportState, Bundle: true})
	a.Spec.SecretName = a.Name
	// The names are ours alone, and an interrupted request may have arrived.
	var tried []client.Object
	defer func() { s.Remove(ctx, tried...) }()
	for _, secret := range statesecrets.Split(client.ObjectKeyFromObject(a), content) {
		err := CreateFor(ctx, c, a, secret)
		if err == nil || ctx.Err() != nil {
			tried = append(tried, secret)
		}
		if err != nil {
			return "", err
		}
	}
	message, err := s.Act(ctx, a, timeout)
	if ctx.Err() != nil {
		tried = append(tried, a)
	}
	return message, err
}

// PullBundle is PullState for a state with its module and inputs.
func (s *Session) PullBundle(ctx context.Context, t *Target, timeout time.Duration) (b *statebundle.Bundle, err error) {
	a := s.NewAction(t, v1beta1.WorkspaceActionSpec{Type: v1beta1.ActionExportState, Bundle: true})
	a.Spec.SecretName = a.Name
	_, err = s.act(ctx, a, timeout, func(c client.Client) error {
		content, err := statesecrets.Join(ctx, c, client.ObjectKeyFromObject(a))
		if err != nil {
			return err
		}
		if b, err = statebundle.Decode(content); err != nil {
			return fmt.Errorf("cannot read what the provider has exported; it may be of an earlier release: %w", err)
		}
		return nil
	})
	return b, err
}
