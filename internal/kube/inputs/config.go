package inputs

import (
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

func (r *Resolver) configSpec(ctx context.Context, kind, name, tenant string) (*v1beta1.ProviderConfigSpec, error) {
	switch kind {
	case v1beta1.ClusterProviderConfigKind:
		config := &v1beta1.ClusterProviderConfig{}
		return &config.Spec, r.get(ctx, Reference{Kind: kind, Name: name}, config)
	case cluster.QualifiedConfigKind:
		if r.roaming {
			config := &cluster.ProviderConfig{}
			return &config.Spec, r.get(ctx, Reference{Kind: kind, Name: name}, config)
		}
	case v1beta1.ProviderConfigKind:
		config := &v1beta1.ProviderConfig{}
		return &config.Spec, r.get(ctx, Reference{Kind: kind, Namespace: tenant, Name: name}, config)
	}
	return nil, run.Blockedf(reason.InvalidSpec, "providerConfigRef: the kind %q is unknown. Use ProviderConfig or ClusterProviderConfig.", kind)
}

// installationBlock finds a provider_installation block in a CLI configuration.
var installationBlock = regexp.MustCompile(`(?m)^\s*provider_installation\s*\{`)

func (r *Resolver) config(ctx context.Context, kind, name, tenant string, spec *v1beta1.ProviderConfigSpec) (run.Config, error) {
	c := run.Config{
		Kind:          kind,
		Name:          name,
		Shared:        scope.Shared(kind),
		Configuration: spec.Configuration,
		BackendFile:   spec.BackendFile,
		OwnPlugins:    spec.PluginCache != nil && !*spec.PluginCache,
	}
	takeRules(&c, spec)
	if b := spec.Backend; b != nil {
		if c.BackendType = b.Type; b.Config != nil {
			c.BackendConfig = b.Config.Raw
		}
	}
	for _, take := range r.logins() {
		if err := take(ctx, &c, tenant, spec); err != nil {
			return c, withinConfig(&c, err)
		}
	}
	for _, credential := range spec.Credentials {
		file, err := r.credential(ctx, &c, tenant, credential)
		if err != nil {
			return c, withinConfig(&c, err)
		}
		c.Credentials = append(c.Credentials, file)
	}
	for _, v := range spec.Env {
		value, err := r.configEnv(ctx, &c, tenant, v)
		if err != nil {
			return c, withinConfig(&c, err)
		}
		c.Env = append(c.Env, value)
	}
	c.Env = slices.DeleteFunc(c.Env, redundant)
	if installationBlock.Match(r.CLIConfig) && installationBlock.Match(c.CLIConfig()) {
		return c, run.Blockedf(reason.InvalidConfig, "%s %s: its CLI configuration has a provider_installation block, and so has the provider's --cli-config-file. The engine takes only one: remove the config's.", kind, name)
	}
	return c, nil
}

// withinConfig names the config in an error. The checks that a config shares with a Workspace
// report InvalidSpec, but here the config is the object to correct.
func withinConfig(c *run.Config, err error) error {
	if run.ReasonOf(err) == reason.InvalidSpec {
		err = run.Blockedf(reason.InvalidConfig, "%s", err)
	}
	return within(c.Kind+" "+c.Name, err)
}

// takeRules copies the settings that hold as they now are, even for a destroy.
func takeRules(c *run.Config, spec *v1beta1.ProviderConfigSpec) {
	c.MinimumApproval, c.ProviderIdentity, c.HostPaths = string(spec.MinimumApprovalPolicy), false, nil
	c.Job = jobOf(spec.Runner)
	c.Unaccelerated = spec.Runner != nil && spec.Runner.Accelerate != nil && !*spec.Runner.Accelerate
	if runner := spec.Runner; runner != nil && c.Shared {
		c.ProviderIdentity = runner.UseProviderIdentity
		for _, p := range runner.HostPaths {
			c.HostPaths = append(c.HostPaths, run.HostPath(p))
		}
	}
}

// A login resolves one part of a config, and leaves it as it was if that fails.
type login func(ctx context.Context, c *run.Config, tenant string, spec *v1beta1.ProviderConfigSpec) error

func (r *Resolver) logins() []login { return []login{r.takeRepositories, r.takeVault, r.takeKMS} }

// namespaceOf keeps an own config within its namespace.
func namespaceOf(c *run.Config, tenant, named string) string {
	if c.Shared {
		return named
	}
	return tenant
}

func reference(c *run.Config, tenant, kind string, to v1beta1.ConfigReference) (Reference, error) {
	ref := Reference{Kind: kind, Namespace: namespaceOf(c, tenant, to.Namespace), Name: to.Name}
	if ref.Namespace == "" {
		return ref, run.Blockedf(reason.InvalidConfig, "the reference to %s needs a namespace.", ref)
	}
	return ref, ref.check()
}

// configValue returns the content of a key of a Secret that a config names.
func (r *Resolver) configValue(ctx context.Context, c *run.Config, tenant string, key *v1beta1.ConfigKeyReference) ([]byte, error) {
	ref, err := reference(c, tenant, KindSecret, v1beta1.ConfigReference{Name: key.Name, Namespace: key.Namespace})
	if err != nil {
		return nil, err
	}
	return r.value(ctx, KindSecret, ref.Namespace, key.KeyReference)
}

func (r *Resolver) credential(ctx context.Context, c *run.Config, tenant string, credential v1beta1.Credential) (run.File, error) {
	file := run.File{Name: path.Base(credential.Filename)}
	where := fmt.Sprintf("credentials %q", credential.Filename)
	if slices.Contains([]string{".", "..", "/", ".terraform"}, file.Name) {
		return file, run.Blockedf(reason.InvalidConfig, "%s: that is no name for a file.", where)
	}
	var err error
	switch {
	case credential.Source == xpv2.CredentialsSourceNone:
	case credential.Source == xpv2.CredentialsSourceSecret:
		file.Data, err = r.configValue(ctx, c, tenant, credential.SecretRef)
	case file.IsCode() && (credential.Source == v1beta1.CredentialsSourceVault || credential.Source == v1beta1.CredentialsSourceAWSKMS):
		err = run.Blockedf(reason.InvalidConfig, "the engine would save this file in its plan, and a secret manager's values are never stored. Give it a name that the engine does not load, or use source: Secret.")
	case credential.Source == v1beta1.CredentialsSourceVault:
		file.From, err = managed(credential.Vault, nil)
	case credential.Source == v1beta1.CredentialsSourceAWSKMS:
		file.From, err = managed(nil, credential.AWSKMS)
	case !c.Shared:
		err = run.Blockedf(reason.ReferenceNotAllowed, "only a ClusterProviderConfig can read the provider's environment or files. Use source: Secret.")
	case credential.Source == xpv2.CredentialsSourceEnvironment:
		value, ok := os.LookupEnv(credential.Env.Name)
		if file.Data = []byte(value); !ok {
			err = run.Blockedf(reason.InvalidConfig, "the provider's environment has no variable %s.", credential.Env.Name)
		}
	default:
		if file.Data, err = os.ReadFile(credential.Fs.Path); err != nil {
			err = run.Blockedf(reason.InvalidConfig, "the provider cannot read the file: %s.", err)
		}
	}
	// These are joined with others, so a BOM would end up in the middle.
	if !file.ForModule() {
		file.Data = tfconfig.Text(file.Data)
	}
	return file, within(where, err)
}

func (r *Resolver) configEnv(ctx context.Context, c *run.Config, tenant string, v v1beta1.ConfigEnvVar) (run.Value, error) {
	plain, namespace := v1beta1.EnvVar{Name: v.Name, Value: v.Value}, tenant
	switch {
	case v.ConfigMapKeyRef != nil:
		plain.ConfigMapKeyRef, namespace = &v.ConfigMapKeyRef.KeyReference, namespaceOf(c, tenant, v.ConfigMapKeyRef.Namespace)
	case v.SecretKeyRef != nil:
		plain.SecretKeyRef, namespace = &v.SecretKeyRef.KeyReference, namespaceOf(c, tenant, v.SecretKeyRef.Namespace)
	}
	value, err := r.env(ctx, namespace, plain)
	if err == nil && (v.Vault != nil || v.AWSKMS != nil) {
		value.Secret = true
		value.From, err = managed(v.Vault, v.AWSKMS)
		err = within("env "+v.Name, err)
	}
	return value, err
}
