package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

// crossplaneSpec is the spec of a Workspace of provider-terraform or provider-opentofu, in either scope.
type crossplaneSpec struct {
	ForProvider        crossplaneParameters         `json:"forProvider"`
	ProviderConfigRef  xpv2.ProviderConfigReference `json:"providerConfigRef"`
	ManagementPolicies xpv2.ManagementPolicies      `json:"managementPolicies"`
	DeletionPolicy     xpv2.DeletionPolicy          `json:"deletionPolicy"`
	ConnectionSecret   *xpv2.SecretReference        `json:"writeConnectionSecretToRef"`
}

type crossplaneParameters struct {
	Source           v1beta1.ModuleSource     `json:"source"`
	Module           string                   `json:"module"`
	InlineFormat     v1beta1.FileFormat       `json:"inlineFormat"`
	Entrypoint       string                   `json:"entrypoint"`
	RemotePullPolicy v1beta1.RemotePullPolicy `json:"remotePullPolicy"`
	Env              []v1beta1.EnvVar         `json:"env"`
	Vars             []struct {
		Key   string `json:"key"`
		Value string `json:"value"`
	} `json:"vars"`
	VarMap           *runtime.RawExtension `json:"varmap"`
	VarFiles         []v1beta1.VarFile     `json:"varFiles"`
	InitArgs         []string              `json:"initArgs"`
	PlanArgs         []string              `json:"planArgs"`
	ApplyArgs        []string              `json:"applyArgs"`
	DestroyArgs      []string              `json:"destroyArgs"`
	TerraformLogging bool                  `json:"enableTerraformCLILogging"`
	TofuLogging      bool                  `json:"enableTofuCLILogging"`
}

var crossplaneGaps = map[string]gap{
	"spec.providerConfigRef.policy":   {why: "a Workspace always needs its config"},
	"spec.providerRef":                {why: "Crossplane has replaced it with providerConfigRef"},
	"spec.publishConnectionDetailsTo": {why: "there are no external secret stores. Use writeConnectionSecretToRef"},
}

func (c *converter) fromCrossplane(ctx context.Context, m *migration) error {
	spec, err := decode[crossplaneSpec](m.old, crossplaneGaps, &m.findings)
	if err != nil {
		return err
	}
	if err := c.takeExternalName(ctx, m); err != nil {
		return err
	}
	old, err := c.findConfig(ctx, m, spec.ProviderConfigRef)
	if err != nil {
		return err
	}
	m.takeControls(spec)
	if err := m.takeParameters(&spec.ForProvider); err != nil {
		return err
	}

	b := old.backend.clone()
	if p := &m.params; p.Source == v1beta1.ModuleSourceInline && b.Type == "" {
		if err := b.declare("spec.forProvider.module", p.Module, p.InlineFormat == v1beta1.FileFormatJSON); err != nil {
			return err
		}
		b.takeFile(old.BackendFile)
	}
	if b.Type == "" && m.params.Source == v1beta1.ModuleSourceInline && old.object != nil {
		b = newBackend(backendLocal)
	}
	otherArgs := b.takeArgs(m.params.InitArgs)
	b.takeEnv(m.params.Env)
	if err := c.locate(ctx, m, b); err != nil {
		return err
	}
	m.stateFile = m.pathInProvider()

	use := keepsBackend
	switch {
	case m.route.copies() && (b.Type != backendLocal || old.BackendFile != "" || m.params.Source != v1beta1.ModuleSourceInline):
		use = builtInStore
	case b.inCluster():
		use = providerIdentity
	}
	if m.route.copies() && len(otherArgs) < len(m.params.InitArgs) {
		m.params.InitArgs = otherArgs
		m.losef("spec.forProvider.initArgs", "-backend-config has no use with the built-in store")
	}
	if m.route == inPlace && !engine.HasWorkspaces(b.Type) {
		m.params.EngineWorkspace = m.engineWorkspace
	}
	if old.object != nil {
		m.config = c.convertConfig(old, use)
	}
	if m.kind.operator == providerOpenTofu {
		return c.chooseEngine(m, v1beta1.EngineOpenTofu, "")
	}
	return c.chooseEngine(m, v1beta1.EngineTerraform, "")
}

// takeExternalName keeps the external name, which these providers use as the Terraform workspace. The live
// object may have an external name that its manifest lacks.
func (c *converter) takeExternalName(ctx context.Context, m *migration) error {
	m.engineWorkspace = meta.GetExternalName(m.old)
	if m.engineWorkspace == "" {
		live, err := c.source.live().find(ctx, m.old.GroupVersionKind(), m.key())
		if err != nil {
			return err
		}
		if live != nil {
			m.engineWorkspace = meta.GetExternalName(live)
		}
	}
	m.engineWorkspace = cmp.Or(m.engineWorkspace, m.old.GetName())
	m.meta.Annotations[meta.AnnotationKeyExternalName] = m.engineWorkspace
	return nil
}

func (m *migration) takeControls(spec *crossplaneSpec) {
	m.policies, m.deletionPolicy, m.outputs = spec.ManagementPolicies, spec.DeletionPolicy, spec.ConnectionSecret
	if slices.Equal(m.policies, xpv2.ManagementPolicies{xpv2.ManagementActionAll}) {
		m.policies = nil
	}
	m.automatic = m.policies == nil || slices.Contains(m.policies, xpv2.ManagementActionUpdate)
	if !m.kind.namespaced {
		return
	}
	if m.deletionPolicy != "" {
		m.losef("spec.deletionPolicy", "a namespaced Workspace has none. Use managementPolicies")
	}
	if m.outputs != nil {
		m.dropNamespace("spec.writeConnectionSecretToRef.namespace", &m.outputs.Namespace)
		m.outputs.Namespace = m.meta.Namespace
	}
}

// dropNamespace clears the namespace of a reference in a namespaced object. The old provider ignored that
// field too.
func (m *migration) dropNamespace(field string, namespace *string) {
	if !m.kind.namespaced {
		return
	}
	if *namespace != "" && *namespace != m.meta.Namespace {
		m.losef(field, "a namespaced Workspace uses its own, as the old one did")
	}
	*namespace = ""
}

func (m *migration) takeParameters(old *crossplaneParameters) error {
	m.params = v1beta1.WorkspaceParameters{
		Source: old.Source, Module: old.Module, InlineFormat: old.InlineFormat, RemotePullPolicy: old.RemotePullPolicy,
		Entrypoint: strings.ReplaceAll(old.Entrypoint, "../", ""),
		Env:        old.Env, VarMap: old.VarMap, VarFiles: old.VarFiles,
		InitArgs: old.InitArgs, PlanArgs: old.PlanArgs, ApplyArgs: old.ApplyArgs, DestroyArgs: old.DestroyArgs,
		EnableTerraformCLILogging: old.TerraformLogging, EnableTofuCLILogging: old.TofuLogging,
	}
	for _, v := range old.Vars {
		m.params.Vars = append(m.params.Vars, v1beta1.Var{Key: v.Key, Value: &v.Value})
	}
	references := func(field string, refs ...*v1beta1.KeyReference) {
		for _, ref := range refs {
			if ref != nil {
				m.dropNamespace(field+" namespace", &ref.Namespace)
			}
		}
	}
	for i, v := range old.Env {
		references(fmt.Sprintf("spec.forProvider.env[%d]", i), v.ConfigMapKeyRef, v.SecretKeyRef)
	}
	for i, f := range old.VarFiles {
		references(fmt.Sprintf("spec.forProvider.varFiles[%d]", i), f.ConfigMapKeyRef, f.SecretKeyRef)
		// The old providers default to HCL, whatever the key's extension.
		old.VarFiles[i].Format = cmp.Or(f.Format, v1beta1.FileFormatHCL)
	}
	if old.Module == "" {
		return errors.New("spec.forProvider.module is missing")
	}
	if old.Source != v1beta1.ModuleSourceFlux {
		return nil
	}
	sourceKind, rest, _ := strings.Cut(old.Module, "::")
	namespace, name, _ := strings.Cut(rest, "/")
	return m.setFluxSource("spec.forProvider.module", sourceKind, namespace, name)
}

// pathInProvider returns where the old pod keeps a local state.
func (m *migration) pathInProvider() string {
	root := "/tf"
	if m.kind.operator == providerOpenTofu {
		root = "/tofu"
	}
	return m.localPath(path.Join(root, cmp.Or(string(m.old.GetUID()), "UID"), m.params.Entrypoint))
}

// localPath returns the path of the local backend's state for a root module in dir, or "" for another
// backend.
func (m *migration) localPath(dir string) string {
	if m.backend.Type != backendLocal && m.backend.Type != "" {
		return ""
	}
	file := cmp.Or(m.backend.Setting("path"), "terraform.tfstate")
	if m.engineWorkspace != defaultWorkspace {
		file = path.Join(cmp.Or(m.backend.Setting("workspace_dir"), "terraform.tfstate.d"), m.engineWorkspace, "terraform.tfstate")
	}
	if path.IsAbs(file) {
		return file
	}
	return path.Join(dir, file)
}
