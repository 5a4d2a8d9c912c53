package inputs

import (
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/module"
	"github.com/provideriac/provider-iac/internal/run"
)

func (r *Resolver) configSpec(ctx context.Context, kind, name, tenant string) (*v1beta1.ProviderConfigSpec, error) {
	switch kind {
	case v1beta1.ClusterProviderConfigKind:
		config := &v1beta1.ClusterProviderConfig{}
		return &config.Spec, r.get(ctx, Reference{Kind: kind, Name: name}, config)
	case v1beta1.ProviderConfigKind:
		config := &v1beta1.ProviderConfig{}
		return &config.Spec, r.get(ctx, Reference{Kind: kind, Namespace: tenant, Name: name}, config)
	}
	return nil, run.Blockedf("providerConfigRef: the kind %q is unknown. Use ProviderConfig or ClusterProviderConfig.", kind)
}

// installationBlock finds a provider_installation block in a CLI configuration.
var installationBlock = regexp.MustCompile(`(?m)^\s*provider_installation\s*\{`)

func (r *Resolver) config(ctx context.Context, kind, name, tenant string, spec *v1beta1.ProviderConfigSpec) (run.Config, error) {
	c := run.Config{
		Kind:            kind,
		Name:            name,
		Shared:          kind == v1beta1.ClusterProviderConfigKind,
		Configuration:   spec.Configuration,
		BackendFile:     spec.BackendFile,
		OwnPlugins:      spec.PluginCache != nil && !*spec.PluginCache,
		MinimumApproval: string(spec.MinimumApprovalPolicy),
	}
	c.ProviderIdentity = c.Shared && spec.Runner != nil && spec.Runner.UseProviderIdentity
	if b := spec.Backend; b != nil {
		if c.BackendType = b.Type; b.Config != nil {
			c.BackendConfig = b.Config.Raw
		}
	}
	where := kind + " " + name
	for _, credential := range spec.Credentials {
		file, err := r.credential(ctx, &c, tenant, credential)
		if err != nil {
			return c, within(where, err)
		}
		c.Credentials = append(c.Credentials, file)
	}
	for _, v := range spec.Env {
		value, err := r.configEnv(ctx, &c, tenant, v)
		if err != nil {
			return c, within(where, err)
		}
		c.Env = append(c.Env, value)
	}
	c.Env = slices.DeleteFunc(c.Env, redundant)
	if installationBlock.Match(r.CLIConfig) && installationBlock.Match(c.CLIConfig()) {
		return c, run.Blockedf("%s: its CLI configuration has a provider_installation block, and so has the provider's --cli-config-file. The engine takes only one: remove the config's.", where)
	}
	return c, nil
}

// namespaceOf keeps an own config within its namespace.
func namespaceOf(c *run.Config, tenant string, ref *v1beta1.ConfigKeyReference) string {
	if c.Shared {
		return ref.Namespace
	}
	return tenant
}

func (r *Resolver) credential(ctx context.Context, c *run.Config, tenant string, credential v1beta1.Credential) (run.File, error) {
	file := run.File{Name: path.Base(credential.Filename)}
	where := fmt.Sprintf("credentials %q", credential.Filename)
	if slices.Contains([]string{".", "..", "/", ".terraform"}, file.Name) {
		return file, run.Blockedf("%s: that is no name for a file.", where)
	}
	var err error
	switch {
	case credential.Source == xpv2.CredentialsSourceNone:
	case credential.Source == xpv2.CredentialsSourceSecret:
		file.Data, err = r.value(ctx, KindSecret, namespaceOf(c, tenant, credential.SecretRef), credential.SecretRef.KeyReference)
	case !c.Shared:
		err = run.Blockedf("only a ClusterProviderConfig can read the provider's environment or files. Use source: Secret.")
	case credential.Source == xpv2.CredentialsSourceEnvironment:
		value, ok := os.LookupEnv(credential.Env.Name)
		if file.Data = []byte(value); !ok {
			err = run.Blockedf("the provider's environment has no variable %s.", credential.Env.Name)
		}
	default:
		if file.Data, err = os.ReadFile(credential.Fs.Path); err != nil {
			err = run.Blockedf("the provider cannot read the file: %s.", err)
		}
	}
	// These are joined with others, so a BOM would end up in the middle.
	if !file.ForModule() {
		file.Data = module.Text(file.Data)
	}
	return file, within(where, err)
}

func (r *Resolver) configEnv(ctx context.Context, c *run.Config, tenant string, v v1beta1.ConfigEnvVar) (run.Value, error) {
	plain, namespace := v1beta1.EnvVar{Name: v.Name, Value: v.Value}, tenant
	switch {
	case v.ConfigMapKeyRef != nil:
		plain.ConfigMapKeyRef, namespace = &v.ConfigMapKeyRef.KeyReference, namespaceOf(c, tenant, v.ConfigMapKeyRef)
	case v.SecretKeyRef != nil:
		plain.SecretKeyRef, namespace = &v.SecretKeyRef.KeyReference, namespaceOf(c, tenant, v.SecretKeyRef)
	}
	return r.env(ctx, namespace, plain)
}
