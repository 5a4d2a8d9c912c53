package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/address"
)

// reconcilerSpec is the spec of kube-tf-reconciler's Workspace.
type reconcilerSpec struct {
	TerraformVersion string `json:"terraformVersion"`
	Backend          struct {
		Type   string                     `json:"type"`
		Inputs map[string]json.RawMessage `json:"inputs"`
	} `json:"backend"`
	Providers []v1beta1.Provider `json:"providerSpecs"`
	Module    struct {
		Name    string                     `json:"name"`
		Source  string                     `json:"source"`
		Version string                     `json:"version"`
		Inputs  map[string]json.RawMessage `json:"inputs"`
	} `json:"module"`
	TF struct {
		Env []v1beta1.EnvVar `json:"env"`
	} `json:"tf"`
	TerraformRC    string `json:"terraformRC"`
	Authentication struct {
		Tokens []struct {
			SecretKeyRef v1beta1.KeyReference `json:"secretKeyRef"`
			FilePathEnv  string               `json:"filePathEnv"`
		} `json:"tokens"`
	} `json:"authentication"`
	AutoApply bool   `json:"autoApply"`
	Destroy   string `json:"destroy"`
}

var reconcilerGaps = map[string]gap{
	"spec.authentication.aws": {why: "runs have no ServiceAccount. Give the config AWS keys, from a Secret or from Vault"},
	"spec.module.outputs":     {why: "kube-tf-reconciler never read it. Add output blocks to the module's text"},
	"spec.planHistoryLimit":   {"the provider decides how many Runs are kept", "3"},
	"spec.preventDestroy":     {"destroy has taken its place, and decides the managementPolicies", "true"},
}

func (c *converter) fromReconciler(ctx context.Context, m *migration) error {
	spec, err := decode[reconcilerSpec](m.old, reconcilerGaps, &m.findings)
	if err != nil {
		return err
	}
	if spec.Backend.Type == "" || spec.Module.Name == "" || spec.Module.Source == "" {
		return errors.New("it needs spec.backend.type, spec.module.name and spec.module.source")
	}
	config := m.ownConfig()
	m.engineWorkspace, m.automatic = defaultWorkspace, spec.AutoApply
	m.params = v1beta1.WorkspaceParameters{Source: v1beta1.ModuleSourceInline, EngineWorkspace: defaultWorkspace, Env: spec.TF.Env}
	if m.params.Module, err = wrapper(spec); err != nil {
		return err
	}
	if address, err := address.Parse(spec.Module.Source, spec.Module.Version); err == nil {
		m.modules = []string{address.String()}
	} else {
		m.notef("The provider cannot fetch spec.module.source, and leaves it to the engine: %s.", strings.TrimSuffix(err.Error(), "."))
	}
	if spec.Destroy != "auto" && spec.Destroy != "manual" {
		m.policies = orphaning
	}
	if spec.TerraformRC != "" {
		m.addCredential(".terraformrc", m.addSecret("cli", "terraformrc", []byte(spec.TerraformRC), false))
	}
	for _, token := range spec.Authentication.Tokens {
		file := strings.ToLower(token.FilePathEnv) + "-token"
		m.addCredential(file, token.SecretKeyRef)
		m.setEnv(v1beta1.EnvVar{Name: token.FilePathEnv, Value: file})
	}

	b := newBackend(spec.Backend.Type)
	for _, name := range slices.Sorted(maps.Keys(spec.Backend.Inputs)) {
		if value := spec.Backend.Inputs[name]; strings.ContainsAny(string(value[:1]), "{[n") {
			m.losef("spec.backend.inputs."+name, "kube-tf-reconciler passed on only strings, numbers and booleans")
		} else {
			b.Config[name] = value
		}
	}
	if config.Backend, err = b.field(); err != nil {
		return err
	}
	b.takeEnv(m.params.Env)
	if err := c.locate(ctx, m, b); err != nil {
		return err
	}
	if m.route.copies() {
		config.Backend = &v1beta1.Backend{Type: backendLocal}
	}
	m.stateFile = m.localPath(path.Join("KREC_WORKSPACE_PATH/workspaces", m.meta.Namespace, m.meta.Name))
	return c.chooseEngine(m, v1beta1.EngineTerraform, spec.TerraformVersion)
}

// wrapper returns a root module that calls the module under its old name. Every address in the state
// starts with that name.
func wrapper(spec *reconcilerSpec) (string, error) {
	file := hclwrite.NewEmptyFile()
	if len(spec.Providers) > 0 {
		required := file.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock("required_providers", nil).Body()
		for _, p := range spec.Providers {
			if !hclsyntax.ValidIdentifier(p.Name) {
				return "", fmt.Errorf("spec.providerSpecs: %q is not a provider's name", p.Name)
			}
			requirement := map[string]cty.Value{"source": cty.StringVal(p.Source)}
			if p.Version != "" {
				requirement["version"] = cty.StringVal(p.Version)
			}
			required.SetAttributeValue(p.Name, cty.ObjectVal(requirement))
			file.Body().AppendNewBlock("provider", []string{p.Name})
		}
	}
	call := file.Body().AppendNewBlock("module", []string{spec.Module.Name}).Body()
	call.SetAttributeValue("source", cty.StringVal(spec.Module.Source))
	if spec.Module.Version != "" {
		call.SetAttributeValue("version", cty.StringVal(spec.Module.Version))
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Module.Inputs)) {
		var value ctyjson.SimpleJSONValue
		if !hclsyntax.ValidIdentifier(name) || value.UnmarshalJSON(spec.Module.Inputs[name]) != nil {
			return "", fmt.Errorf("spec.module.inputs: %q is not a variable's name with a value", name)
		}
		call.SetAttributeValue(name, value.Value)
	}
	return string(file.Bytes()), nil
}
