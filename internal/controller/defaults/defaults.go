// Package defaults creates the configs named default. An installer cannot create them, because
// their CRDs do not exist yet when it starts.
package defaults

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

const (
	name       = "default"
	fieldOwner = "provider-iac-defaults"
	retryAfter = 10 * time.Second
)

// A Spec is the spec of both default configs, with only the fields that the user wrote. If it is
// nil, no configs are created.
type Spec map[string]any

// UnmarshalText parses YAML or JSON, and refuses any field that a config does not have.
func (s *Spec) UnmarshalText(text []byte) error {
	var fields map[string]any
	if err := yaml.UnmarshalStrict(text, &v1beta1.ProviderConfigSpec{}); err != nil {
		return fmt.Errorf("it is not the spec of a ClusterProviderConfig: %w", err)
	}
	err := yaml.Unmarshal(text, &fields)
	*s = fields
	return err
}

// Configs is a manager.Runnable that only the leader runs.
type Configs struct {
	Client client.Client
	Spec   Spec
	Log    logr.Logger
}

// Start applies the configs once, and retries until that succeeds. It never returns an error,
// because Workspaces with other configs must keep working.
func (c Configs) Start(ctx context.Context) error {
	for c.Spec != nil {
		err := errors.Join(
			c.apply(ctx, v1beta1.SchemeGroupVersion.WithKind(v1beta1.ClusterProviderConfigKind)),
			c.apply(ctx, cluster.SchemeGroupVersion.WithKind(v1beta1.ProviderConfigKind)),
		)
		if err == nil || ctx.Err() != nil {
			break
		}
		c.Log.Error(err, "Cannot apply --default-config; trying again")
		select {
		case <-ctx.Done():
		case <-time.After(retryAfter):
		}
	}
	return nil //nolint:nilerr // An error here would end the term as leader.
}

// apply uses server-side apply, so that fields which others have set are kept.
func (c Configs) apply(ctx context.Context, kind schema.GroupVersionKind) error {
	config := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any(c.Spec)}}
	config.SetGroupVersionKind(kind)
	config.SetName(name)
	return c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(config), client.FieldOwner(fieldOwner), client.ForceOwnership)
}
