package inputs

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// variables returns the layers of variables, from the lowest precedence to the highest.
func (r *Resolver) variables(ctx context.Context, home string, p *v1beta1.WorkspaceParameters) ([]run.Variables, error) {
	var layers []run.Variables
	if len(p.Vars) > 0 {
		layer := run.Variables{Origin: "vars"}
		for _, v := range p.Vars {
			value, err := r.variable(ctx, home, v)
			if err != nil {
				return nil, within("vars "+v.Key, err)
			}
			layer.Values = append(layer.Values, value)
		}
		layers = append(layers, layer)
	}
	for i, f := range p.VarFiles {
		layer, err := r.varFile(ctx, home, f)
		if err != nil {
			return nil, within(fmt.Sprintf("varFiles[%d]", i), err)
		}
		layers = append(layers, layer)
	}
	if p.VarMap != nil && len(p.VarMap.Raw) > 0 {
		layers = append(layers, run.Variables{Origin: run.VarMapOrigin, Data: p.VarMap.Raw, JSON: true})
	}
	return layers, nil
}

func (r *Resolver) variable(ctx context.Context, namespace string, v v1beta1.Var) (run.Value, error) {
	value := run.Value{Name: v.Key, Secret: v.SecretKeyRef != nil}
	var data []byte
	var err error
	switch {
	case v.Value != nil:
		data = []byte(*v.Value)
	case v.SecretKeyRef != nil:
		data, err = r.value(ctx, KindSecret, namespace, *v.SecretKeyRef)
	case v.ConfigMapKeyRef != nil:
		data, err = r.value(ctx, KindConfigMap, namespace, *v.ConfigMapKeyRef)
	case v.OutputRef != nil:
		var output run.Output
		output, err = r.Output(ctx, *v.OutputRef)
		// The output is passed as JSON, so that it keeps its type and no string is read as HCL.
		data, value.JSON = output.Value, true
		value.Secret, value.Derived = output.Sensitive || output.RevealsSecret && !output.Indirect, output.Indirect
	}
	if err == nil && !utf8.Valid(data) {
		err = run.Blockedf(reason.InvalidSpec, "the value is not UTF-8 text. Store it in base64, and decode it in the module.")
	}
	value.Value = string(data)
	return value, err
}

func (r *Resolver) varFile(ctx context.Context, namespace string, f v1beta1.VarFile) (run.Variables, error) {
	var layer run.Variables
	var err error
	switch f.Source {
	case v1beta1.VarFileSourceModule:
		layer = moduleVarFile(f.Path)
	case v1beta1.VarFileSourceSecretKey:
		layer = run.Variables{Origin: path.Join("secret", f.SecretKeyRef.Name, f.SecretKeyRef.Key), Secret: true}
		layer.Data, err = r.value(ctx, KindSecret, namespace, *f.SecretKeyRef)
	case v1beta1.VarFileSourceConfigMapKey:
		layer = run.Variables{Origin: path.Join("configmap", f.ConfigMapKeyRef.Name, f.ConfigMapKeyRef.Key)}
		layer.Data, err = r.value(ctx, KindConfigMap, namespace, *f.ConfigMapKeyRef)
	}
	layer.JSON = f.Format == v1beta1.FileFormatJSON || f.Format == "" && strings.HasSuffix(layer.Origin, ".json")
	return layer, err
}

func moduleVarFile(name string) run.Variables {
	return run.Variables{Origin: name, Path: name, JSON: strings.HasSuffix(name, ".json")}
}

func (r *Resolver) workspaceEnv(ctx context.Context, home string, p *v1beta1.WorkspaceParameters) ([]run.Value, error) {
	var env []run.Value
	for _, v := range p.Env {
		value, err := r.env(ctx, home, v)
		if err != nil {
			return nil, err
		}
		env = append(env, value)
	}
	return slices.DeleteFunc(env, redundant), nil
}

func (r *Resolver) env(ctx context.Context, namespace string, v v1beta1.EnvVar) (run.Value, error) {
	value, data := run.Value{Name: v.Name}, []byte(v.Value)
	var err error
	switch {
	case v.Value != "":
	case v.ConfigMapKeyRef != nil:
		data, err = r.value(ctx, KindConfigMap, namespace, *v.ConfigMapKeyRef)
	case v.SecretKeyRef != nil:
		value.Secret = true
		data, err = r.value(ctx, KindSecret, namespace, *v.SecretKeyRef)
	}
	value.Value = string(data)
	if err == nil {
		err = checkEnv(value)
	}
	return value, within("env "+v.Name, err)
}

// redundant reports whether a variable only asks for what the provider does anyway.
func redundant(v run.Value) bool {
	switch v.Name {
	case "TF_PLUGIN_CACHE_DIR", "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "TF_IN_AUTOMATION", "TF_INPUT":
		return true
	case "TF_CLI_CONFIG_FILE":
		return !run.File{Name: path.Base(v.Value)}.ForModule()
	}
	return false
}

func checkEnv(v run.Value) error {
	instead := map[string]string{
		"TF_WORKSPACE":          "Use engineWorkspace.",
		"TF_CLI_CONFIG_FILE":    "Give the config a credential named .terraformrc.",
		"TF_DATA_DIR":           "Remove it.",
		"TF_REATTACH_PROVIDERS": "Remove it.",
	}[v.Name]
	if strings.HasPrefix(v.Name, "TF_CLI_ARGS") {
		instead = "Use initArgs, planArgs, applyArgs or destroyArgs."
	}
	switch {
	case instead != "" && !redundant(v):
		return run.Blockedf(reason.InvalidSpec, "the provider sets this variable itself. %s", instead)
	case len(v.Value) > run.MaxEnvValue:
		return run.Blockedf(reason.InvalidSpec, "the value is over %d KiB. Use vars, or a credentials file.", run.MaxEnvValue>>10)
	case !utf8.ValidString(v.Value) || strings.ContainsRune(v.Name+v.Value, 0):
		return run.Blockedf(reason.InvalidSpec, "the value is not text. Use a credentials file.")
	}
	return nil
}
