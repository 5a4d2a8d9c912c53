package inputs

import (
	"context"
	"slices"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// ForDestroy brings the inputs of the last apply up to date in the ways that are
// safe: destroyArgs, and the credentials of the config that it used, never one
// named since. What is gone keeps its last value.
func (r *Resolver) ForDestroy(ctx context.Context, ws scope.Workspace, in *run.Inputs) error {
	p, home := ws.GetParameters(), r.enter(ws)
	if err := parseDestroyArgs(in, p); err != nil {
		return err
	}
	for _, v := range p.Env {
		value, err := r.env(ctx, home, v)
		if err != nil && !gone(err) {
			return err
		}
		// Only rotation: a variable that is new to the code is not given to it.
		if i := slices.IndexFunc(in.Env, named(value)); err == nil && i >= 0 && in.Env[i].IsCredential() && value.IsCredential() {
			in.Env[i] = value
		}
	}

	c := &in.Config
	spec, err := r.configSpec(ctx, c.Kind, c.Name, home)
	if gone(err) {
		return nil
	}
	if err != nil {
		return err
	}
	takeRules(c, spec)
	for _, take := range r.logins() {
		if err := take(ctx, c, home, spec); err != nil && !gone(err) {
			return err
		}
	}
	if err := r.refreshFiles(ctx, c, home, spec); err != nil {
		return err
	}
	return r.refreshEnv(ctx, c, home, spec)
}

func gone(err error) bool { return run.ClassOf(err) == run.Blocked }

func named(v run.Value) func(run.Value) bool {
	return func(other run.Value) bool { return other.Name == v.Name }
}

func (r *Resolver) refreshFiles(ctx context.Context, c *run.Config, tenant string, spec *v1beta1.ProviderConfigSpec) error {
	for _, credential := range spec.Credentials {
		file, err := r.credential(ctx, c, tenant, credential)
		switch i := slices.IndexFunc(c.Credentials, func(f run.File) bool { return f.Name == file.Name }); {
		case gone(err):
		case err != nil:
			return err
		case i >= 0:
			c.Credentials[i] = file
		default:
			c.Credentials = append(c.Credentials, file)
		}
	}
	return nil
}

// refreshEnv leaves plain variables as they were. Under another AWS_REGION a
// destroy would find nothing, and succeed. A config's TF_VAR_* from a Secret does
// rotate, since that is how its provider blocks are given tokens.
func (r *Resolver) refreshEnv(ctx context.Context, c *run.Config, tenant string, spec *v1beta1.ProviderConfigSpec) error {
	for _, v := range spec.Env {
		value, err := r.configEnv(ctx, c, tenant, v)
		switch i := slices.IndexFunc(c.Env, named(value)); {
		case gone(err):
		case err != nil:
			return err
		case !value.Secret:
		case i >= 0:
			c.Env[i] = value
		default:
			c.Env = append(c.Env, value)
		}
	}
	return nil
}
