package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// terraformBackend is tofu-controller's backendConfig. It includes the settings with which the runner
// reached the state's Secret, although they are of no use once the state is copied.
type terraformBackend struct {
	Disable             bool              `json:"disable"`
	CustomConfiguration string            `json:"customConfiguration"`
	SecretSuffix        string            `json:"secretSuffix"`
	InClusterConfig     bool              `json:"inClusterConfig"`
	ConfigPath          string            `json:"configPath"`
	Labels              map[string]string `json:"labels"`
}

type terraformCloud struct {
	Organization string `json:"organization"`
	Hostname     string `json:"hostname"`
	Token        string `json:"token"`
	Workspaces   struct {
		Name string   `json:"name"`
		Tags []string `json:"tags"`
	} `json:"workspaces"`
}

const (
	// overrideFile is the name that tofu-controller uses. Its backend overrides the module's backend.
	overrideFile = "backend_override.tf"
	settingsFile = "settings.tfbackend"
)

func (c *converter) takeBackend(ctx context.Context, m *migration, spec *terraformSpec) error {
	declared, override, err := m.declaredBackend(spec)
	if err != nil {
		return err
	}
	b, further := declared.clone(), newBackend(declared.Type)
	private, err := c.takeSettings(ctx, m, spec, &further)
	if err != nil {
		return err
	}
	maps.Copy(b.Config, further.Config)
	b.partial = b.partial || further.partial
	// Settings from a Secret must not appear in the report, unless they are needed to find the state's Secret.
	if private && !b.inCluster() {
		b = declared.clone()
		b.partial = true
	}
	b.takeEnv(m.params.Env)
	if err := c.locate(ctx, m, b); err != nil {
		return err
	}

	if override != "" {
		m.params.Files = map[string]string{overrideFile: override}
	}
	if m.route.copies() {
		m.config.spec.Backend = &v1beta1.Backend{Type: backendLocal}
		if len(further.Config) > 0 {
			m.losef("spec.backendConfigsFrom", "it has no use with the built-in store")
		}
		return nil
	}
	if override == "" && declared.Type != "" {
		if m.config.spec.Backend, err = declared.field(); err != nil {
			return err
		}
	}
	return m.addSettings(further, private)
}

// declaredBackend returns the backend that the spec declares. It also returns an override file if the
// field backend of a provider config cannot express that backend.
func (m *migration) declaredBackend(spec *terraformSpec) (b backend, override string, err error) {
	old := spec.BackendConfig
	if old == nil {
		old = &terraformBackend{SecretSuffix: m.meta.Name}
	}
	if spec.BackendConfig != nil && spec.Cloud != nil || old.Disable && old.CustomConfiguration+old.SecretSuffix != "" {
		m.losef("spec.backendConfig", "tofu-controller ignored its settings, because of cloud or disable")
	}
	switch {
	case spec.Cloud != nil:
		b = newBackend(backendCloud)
		override = m.cloudBlock(spec.Cloud)
		err = b.declare("spec.cloud", override, false)
	case old.Disable:
		b = newBackend("")
	case old.CustomConfiguration != "":
		b, override = newBackend(""), "terraform {\n"+strings.TrimSpace(old.CustomConfiguration)+"\n}\n"
		if err = b.declare("spec.backendConfig.customConfiguration", override, false); err != nil {
			break
		}
		if b.Type != "" && b.Type != backendCloud && !b.partial && withoutBackend(override) == "" {
			override = ""
		}
	default:
		b = newBackend(backendKubernetes)
		b.set("namespace", m.meta.Namespace)
		b.set("secret_suffix", old.SecretSuffix)
		b.set("in_cluster_config", "true")
		if old.ConfigPath != "" {
			m.losef("spec.backendConfig.configPath", "the state is looked for in this cluster. If it is in another, give it with --state")
		}
		if len(old.Labels) > 0 {
			m.losef("spec.backendConfig.labels", "the built-in store takes none")
		}
	}
	return b, override, err
}

func (m *migration) cloudBlock(old *terraformCloud) string {
	file, host := hclwrite.NewEmptyFile(), cmp.Or(old.Hostname, "app.terraform.io")
	cloud := file.Body().AppendNewBlock("terraform", nil).Body().AppendNewBlock(backendCloud, nil).Body()
	cloud.SetAttributeValue("hostname", cty.StringVal(host))
	cloud.SetAttributeValue("organization", cty.StringVal(old.Organization))
	workspaces := cloud.AppendNewBlock("workspaces", nil).Body()
	if old.Workspaces.Name != "" {
		workspaces.SetAttributeValue("name", cty.StringVal(old.Workspaces.Name))
	}
	var tags []cty.Value
	for _, tag := range old.Workspaces.Tags {
		tags = append(tags, cty.StringVal(tag))
	}
	if tags != nil {
		workspaces.SetAttributeValue("tags", cty.ListVal(tags))
	}
	if old.Token != "" {
		token := m.addSecret("cloud", "token", []byte(old.Token), false)
		m.setEnv(v1beta1.EnvVar{Name: "TF_TOKEN_" + strings.NewReplacer("-", "__", ".", "_").Replace(host), SecretKeyRef: &token})
	}
	m.notef("The workspace in %s has to use local execution.", host)
	return string(file.Bytes())
}

// takeSettings reads backendConfigsFrom, and reports whether any setting came from a Secret.
func (c *converter) takeSettings(ctx context.Context, m *migration, spec *terraformSpec, into *backend) (private bool, err error) {
	for i, from := range spec.BackendConfigsFrom {
		data, err := c.content(ctx, m, fmt.Sprintf("spec.backendConfigsFrom[%d]", i), from.terraformReference)
		if err != nil {
			return false, err
		}
		if data == nil && (!from.Optional || c.source.cluster == nil) {
			into.partial = true
		}
		for key, value := range data {
			if from.Keys == nil || slices.Contains(from.Keys, key) {
				into.set(key, string(value))
				private = private || from.Kind == inputs.KindSecret
			}
		}
	}
	return private, nil
}

// addSettings puts backend settings in a Secret, and passes them to init as a file.
func (m *migration) addSettings(settings backend, private bool) error {
	if len(settings.Config) == 0 {
		return nil
	}
	raw, err := json.Marshal(settings.Config)
	if err != nil {
		return err
	}
	content, err := tfconfig.BackendConfig(settings.Type, raw)
	if err != nil {
		return fmt.Errorf("spec.backendConfigsFrom: %w", err)
	}
	ref := m.addSecret("backend", settingsFile, content, private)
	m.addCredential(settingsFile, ref)
	m.params.InitArgs = append(m.params.InitArgs, "-backend-config="+settingsFile)
	m.notef("The values of backendConfigsFrom are copied to Secret %s. Rotate them there from now on.", ref.Name)
	if private {
		m.notef("Secret %s is never printed. Only --create makes it.", ref.Name)
	}
	return nil
}
