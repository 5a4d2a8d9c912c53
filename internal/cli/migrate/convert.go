// Package migrate converts the objects of other Terraform and OpenTofu operators into Workspaces, and
// tells the user how to retire the old objects.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
)

const defaultWorkspace = "default"

var release = regexp.MustCompile(`^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$`)

// A converter turns old objects into manifests. It never writes to the cluster.
type converter struct {
	source objectSource

	// namespace is for manifests that name none.
	namespace     string
	engine        v1beta1.EngineName
	engineVersion string
	keepBackend   bool
	ownName       bool
	state         *state

	// owners maps each name or state that must be unique to the old object that has reserved it.
	owners map[string]string
}

// A conversion is the result of converting a set of objects.
type conversion struct {
	migrations []*migration

	// configs are the given provider configs that none of the migrations uses.
	configs []*config
	skipped []*unstructured.Unstructured
}

// convert converts all objects. If any fail, it returns all their errors and no result.
func (c *converter) convert(ctx context.Context, objects []*unstructured.Unstructured) (*conversion, error) {
	c.owners = map[string]string{}
	for _, obj := range objects {
		c.defaultNamespace(obj)
	}
	result := &conversion{}
	var configs []*unstructured.Unstructured
	var errs []error
	for _, obj := range objects {
		switch k, known := kindOf(obj); {
		case known && obj.GetKind() == k.Kind:
			m, err := c.migrate(ctx, k, obj)
			errs = append(errs, about(obj, err))
			if err == nil {
				result.migrations = append(result.migrations, m)
			}
		case known && k.hasConfigs() && isConfig(obj):
			configs = append(configs, obj)
		default:
			result.skipped = append(result.skipped, obj)
		}
	}
	for _, obj := range configs {
		if err := c.reserve("old "+describe(obj), obj, "it is given twice"); err != nil {
			errs = append(errs, about(obj, err))
		} else if !slices.ContainsFunc(result.migrations, func(m *migration) bool { return m.config.old == obj }) {
			config, err := c.loneConfig(obj)
			errs, result.configs = append(errs, about(obj, err)), append(result.configs, config)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if c.state != nil && len(result.migrations) != 1 {
		return nil, fmt.Errorf("--state is for one object, and there are %d: name one as KIND/NAME", len(result.migrations))
	}
	return result, nil
}

func about(obj *unstructured.Unstructured, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", describe(obj), err)
}

func isConfig(obj *unstructured.Unstructured) bool {
	return obj.GetKind() == v1beta1.ProviderConfigKind || obj.GetKind() == v1beta1.ClusterProviderConfigKind
}

// defaultNamespace gives an object the namespace that kubectl and the API server would give it.
func (c *converter) defaultNamespace(obj *unstructured.Unstructured) {
	switch k, known := kindOf(obj); {
	case known && (!k.namespaced || obj.GetKind() == v1beta1.ClusterProviderConfigKind):
		obj.SetNamespace("")
	case obj.GetNamespace() != "":
	case known, obj.GetKind() == "Secret", obj.GetKind() == "ConfigMap":
		obj.SetNamespace(c.namespace)
	}
}

func (c *converter) migrate(ctx context.Context, k kind, old *unstructured.Unstructured) (*migration, error) {
	m := &migration{old: old, kind: k, fromManifest: slices.Contains(c.source.manifests, old)}
	m.meta = metadata(old, &m.findings)
	switch {
	case !slices.Contains(k.versions, old.GroupVersionKind().Version):
		return nil, fmt.Errorf("its version is not one that can be converted: use %s", strings.Join(k.versions, " or "))
	case k.namespaced && len(validation.IsDNS1123Label(old.GetNamespace())) > 0:
		return nil, errors.New("its namespace is not a valid name")
	case old.GetDeletionTimestamp() != nil:
		return nil, errors.New("it is being deleted, which may be destroying its resources: let that finish, or orphan it and migrate its manifest with -f")
	}
	var err error
	switch k.operator {
	case providerTerraform, providerOpenTofu:
		err = c.fromCrossplane(ctx, m)
	case tofuController:
		err = c.fromTofuController(ctx, m)
	case reconciler:
		err = c.fromReconciler(ctx, m)
	}
	if err != nil {
		return nil, err
	}

	// Start paused. Even a plan takes the state's lock, and a plan with no changes is applied without an
	// Approval.
	m.params.ApprovalPolicy, m.params.RequireExistingState = v1beta1.ApprovalManual, true
	m.meta.Annotations[meta.AnnotationKeyReconciliationPaused] = "true"
	// The other operators let the engine ignore undeclared names, so the variables may hold some.
	m.params.IgnoreUndeclaredVariables = true
	if err := m.check(ctx); err != nil {
		return nil, err
	}
	return m, c.reserveNames(m)
}

// reserveNames fails if an earlier migration has the same Workspace name, state or external name.
func (c *converter) reserveNames(m *migration) error {
	if err := c.reserve("workspace "+m.key().String(), m.old, "its Workspace would have the same name as that of"); err != nil {
		return err
	}
	if b := m.backend; b.Type != "" && b.Type != backendLocal && !b.partial && len(b.Config) > 0 {
		if err := c.reserve("state "+b.Locate(m.engineWorkspace, nil).Address, m.old, "only one Workspace can own a state, and it has the same one as"); err != nil {
			return err
		}
	}
	// The provider's store is keyed by external name, but other operators let several objects share that
	// name.
	record := func() string {
		return fmt.Sprintf("record %t %s %s", m.kind.namespaced, m.tenant(), scope.ExternalName(m.workspace()))
	}
	_, taken := c.owners[record()]
	m.ownName = taken || c.ownName
	if m.ownName || m.meta.Annotations[meta.AnnotationKeyExternalName] == defaultWorkspace {
		delete(m.meta.Annotations, meta.AnnotationKeyExternalName)
		m.params.EngineWorkspace = m.engineWorkspace
	}
	return c.reserve(record(), m.old, "its Workspace would have the same external name as that of")
}

func (c *converter) reserve(what string, obj *unstructured.Unstructured, problem string) error {
	if owner, taken := c.owners[what]; taken && owner == describe(obj) {
		return errors.New("it is given twice: remove one")
	} else if taken {
		return fmt.Errorf("%s %s: migrate one of them", problem, owner)
	}
	c.owners[what] = describe(obj)
	return nil
}

// manifests returns the new objects, each once.
func (c *conversion) manifests() ([]client.Object, error) {
	var all []client.Object
	for _, config := range c.configs {
		obj, err := config.manifest()
		if err != nil {
			return nil, err
		}
		all = append(all, obj)
	}
	seen := map[string]bool{}
	for _, m := range c.migrations {
		objects, err := m.manifests(false)
		if err != nil {
			return nil, err
		}
		for _, obj := range objects {
			if !seen[describe(obj)] {
				all, seen[describe(obj)] = append(all, obj), true
			}
		}
	}
	return all, nil
}
