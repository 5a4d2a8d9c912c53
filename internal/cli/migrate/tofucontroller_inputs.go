package migrate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
)

// content returns the data of the Secret or ConfigMap that ref names. If the object is not found, it
// records the field as lost.
func (c *converter) content(ctx context.Context, m *migration, field string, ref terraformReference) (map[string][]byte, error) {
	data, err := c.source.data(ctx, ref.Kind, client.ObjectKey{Namespace: m.meta.Namespace, Name: ref.Name})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	if data == nil {
		m.losef(field, "%s", c.source.missing(ref.Kind, ref.Name))
	}
	return data, nil
}

// keyRefs returns a reference to a key. Exactly one of the results is set, depending on the kind of r.
func (r terraformReference) keyRefs(key string) (secret, configMap *v1beta1.KeyReference) {
	ref := &v1beta1.KeyReference{Name: r.Name, Key: key}
	if r.Kind == inputs.KindSecret {
		return ref, nil
	}
	return nil, ref
}

// takeVariables converts the variables in tofu-controller's order of precedence, lowest first: values,
// vars, varsFrom, tfVarsFiles.
func (c *converter) takeVariables(ctx context.Context, m *migration, spec *terraformSpec) error {
	values := map[string]json.RawMessage{}
	if bytes.Contains(spec.Values, []byte("${{")) {
		m.losef("spec.values", "it is a template. Give the module variables of its own, with secretKeyRef or outputRef")
	} else if spec.Values != nil {
		values["values"] = spec.Values
		m.notef("values is passed as the variable of that name. A main.tf.tpl is not rendered: if the module has one, commit its result.")
	}
	for _, v := range spec.Vars {
		values[v.Name] = v.Value
	}
	if err := c.takeVarsFrom(ctx, m, spec); err != nil {
		return err
	}
	for _, v := range m.params.Vars {
		delete(values, v.Key)
	}
	if len(values)+len(m.params.Vars) > 0 {
		m.notef("Its variables now beat all of the module's *.auto.tfvars files. Under tofu-controller, those that sort after generated.auto.tfvars.json won: remove any variable that such a file sets.")
	}

	raw, err := json.Marshal(values)
	switch {
	case err != nil:
		return err
	case len(values) == 0:
	case len(spec.TfVarsFiles) == 0:
		m.params.VarMap = &runtime.RawExtension{Raw: raw}
	default:
		// A varmap would override the files, so put the values in a file that is loaded before them.
		const key = "vars.tfvars.json"
		configMap := &corev1.ConfigMap{ObjectMeta: m.extraMeta("vars"), Data: map[string]string{key: string(raw)}}
		m.extras = append(m.extras, extra{Object: configMap})
		m.params.VarFiles = []v1beta1.VarFile{{Source: v1beta1.VarFileSourceConfigMapKey, ConfigMapKeyRef: &v1beta1.KeyReference{Name: configMap.Name, Key: key}}}
	}
	for _, file := range spec.TfVarsFiles {
		// tofu-controller's paths are relative to the top of the source, but a Workspace's are relative to
		// the root module.
		relative, err := filepath.Rel("/"+m.params.Entrypoint, path.Clean("/"+file))
		if err != nil {
			return err
		}
		m.params.VarFiles = append(m.params.VarFiles, v1beta1.VarFile{Source: v1beta1.VarFileSourceModule, Path: filepath.ToSlash(relative)})
	}
	return nil
}

func (c *converter) takeVarsFrom(ctx context.Context, m *migration, spec *terraformSpec) error {
	for i, from := range spec.VarsFrom {
		field, keys := fmt.Sprintf("spec.varsFrom[%d]", i), from.Keys
		// Without a cluster, assume that the named keys exist.
		if keys == nil || from.Optional && c.source.cluster != nil {
			data, err := c.content(ctx, m, field, from.terraformReference)
			if err != nil {
				return err
			}
			if data == nil {
				continue
			}
			if keys == nil {
				keys = slices.Sorted(maps.Keys(data))
				m.notef("%s became one variable for each key that %s has now. Remove any that the module does not declare.", field, from.Name)
			}
		}
		if from.Optional {
			m.losef(field+".optional", "the Workspace is Blocked while %s is missing", from.Name)
		}
		for _, pattern := range keys {
			key, renamed, _ := strings.Cut(pattern, ":")
			v := v1beta1.Var{Key: cmp.Or(renamed, key)}
			v.SecretKeyRef, v.ConfigMapKeyRef = from.keyRefs(key)
			m.params.Vars = append(slices.DeleteFunc(m.params.Vars, func(earlier v1beta1.Var) bool { return earlier.Key == v.Key }), v)
		}
	}
	return nil
}

func (m *migration) setEnv(v v1beta1.EnvVar) {
	m.params.Env = append(slices.DeleteFunc(m.params.Env, func(earlier v1beta1.EnvVar) bool { return earlier.Name == v.Name }), v)
}

// takeEnv converts the runner pod's environment, in which env overrides envFrom.
func (c *converter) takeEnv(ctx context.Context, m *migration, spec *terraformSpec) error {
	for i, from := range spec.RunnerPod.Spec.EnvFrom {
		field := fmt.Sprintf("spec.runnerPodTemplate.spec.envFrom[%d]", i)
		var ref terraformReference
		if from.SecretRef != nil {
			ref = terraformReference{Kind: inputs.KindSecret, Name: from.SecretRef.Name}
		} else if from.ConfigMapRef != nil {
			ref = terraformReference{Kind: inputs.KindConfigMap, Name: from.ConfigMapRef.Name}
		}
		data, err := c.content(ctx, m, field, ref)
		if err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(data)) {
			v := v1beta1.EnvVar{Name: from.Prefix + key}
			v.SecretKeyRef, v.ConfigMapKeyRef = ref.keyRefs(key)
			m.setEnv(v)
		}
	}
	for i, old := range spec.RunnerPod.Spec.Env {
		field, v := fmt.Sprintf("spec.runnerPodTemplate.spec.env[%d]", i), v1beta1.EnvVar{Name: old.Name, Value: old.Value}
		var optional *bool
		switch from := old.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			v.SecretKeyRef, optional = &v1beta1.KeyReference{Name: from.SecretKeyRef.Name, Key: from.SecretKeyRef.Key}, from.SecretKeyRef.Optional
		case from.ConfigMapKeyRef != nil:
			v.ConfigMapKeyRef, optional = &v1beta1.KeyReference{Name: from.ConfigMapKeyRef.Name, Key: from.ConfigMapKeyRef.Key}, from.ConfigMapKeyRef.Optional
		default:
			m.losef(field, "%s, so %s has no source", noRunnerPod, old.Name)
			continue
		}
		if optional != nil && *optional {
			m.losef(field+" optional", "the Workspace is Blocked while the key for %s is missing", old.Name)
		}
		m.setEnv(v)
	}
	return nil
}

func (c *converter) takeFiles(ctx context.Context, m *migration, spec *terraformSpec) error {
	for i, mapping := range spec.FileMappings {
		name := path.Clean("/" + mapping.Path)[1:]
		switch {
		case mapping.Location == "workspace" && !strings.Contains(name, "/"), mapping.Location == "home" && slices.Contains([]string{".terraformrc", ".tofurc"}, name):
			m.addCredential(name, v1beta1.KeyReference{Name: mapping.SecretRef.Name, Key: mapping.SecretRef.Key})
		default:
			m.losef(fmt.Sprintf("spec.fileMappings[%d]", i), "a config's credentials can only be beside the root module. Add %s there, and point what reads it to it", name)
		}
	}
	const field = "spec.cliConfigSecretRef"
	ref := spec.CLIConfig
	if ref == nil {
		return nil
	}
	if ref.Namespace != "" && ref.Namespace != m.meta.Namespace {
		m.losef(field, "a config reads its own namespace alone. Copy the Secret there, and add it as the credential .terraformrc")
		return nil
	}
	data, err := c.content(ctx, m, field, terraformReference{Kind: inputs.KindSecret, Name: ref.Name})
	if keys := slices.Collect(maps.Keys(data)); len(keys) == 1 {
		m.addCredential(".terraformrc", v1beta1.KeyReference{Name: ref.Name, Key: keys[0]})
	} else if data != nil {
		m.losef(field, "Secret %s has to have exactly one key", ref.Name)
	}
	return err
}
