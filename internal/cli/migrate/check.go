package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// emptyCluster is a cluster in which every object exists and is empty.
type emptyCluster struct{ client.Reader }

func (emptyCluster) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return nil
}

// validate returns the error that the provider would report for an inline Workspace with these parameters.
func validate(ctx context.Context, p v1beta1.WorkspaceParameters) error {
	ws := &v1beta1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: "probe", Name: "probe"}}
	ws.Spec.ForProvider = p
	ws.Spec.ForProvider.Source = v1beta1.ModuleSourceInline
	ws.Spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: v1beta1.ProviderConfigKind, Name: "probe"}
	_, err := (&inputs.Resolver{Reader: emptyCluster{}, OnRead: func(inputs.Reference) {}}).Resolve(ctx, ws)
	return err
}

// groupFlags puts each flag together with a value that follows it.
func groupFlags(args []string) [][]string {
	var flags [][]string
	for _, arg := range args {
		if last := len(flags) - 1; last >= 0 && len(flags[last]) == 1 && !strings.HasPrefix(arg, "-") && !strings.Contains(flags[last][0], "=") {
			flags[last] = append(flags[last], arg)
		} else {
			flags = append(flags, []string{arg})
		}
	}
	return flags
}

// dropRefused removes the flags and environment variables that the provider would refuse, and records why.
// It returns the rest in the form that the policy checks.
func (m *migration) dropRefused(ctx context.Context) (*run.Inputs, error) {
	p, in, probe := &m.params, &run.Inputs{}, v1beta1.WorkspaceParameters{}
	for _, field := range []struct {
		name        string
		args, probe *[]string
	}{
		{"initArgs", &p.InitArgs, &probe.InitArgs},
		{"planArgs", &p.PlanArgs, &probe.PlanArgs},
		{"applyArgs", &p.ApplyArgs, &probe.ApplyArgs},
		{"destroyArgs", &p.DestroyArgs, &probe.DestroyArgs},
	} {
		var kept []string
		for _, flag := range groupFlags(*field.args) {
			probe = v1beta1.WorkspaceParameters{}
			*field.probe = flag
			switch err := validate(ctx, probe); {
			case err == nil:
				kept = append(kept, flag...)
			case run.ReasonOf(err) == "":
				return nil, err
			default:
				m.losef("spec.forProvider."+field.name, "%s", flagProblem(err))
			}
		}
		*field.args = kept
		if len(kept) > 0 {
			in.Args = append(in.Args, field.name)
		}
	}
	var kept []v1beta1.EnvVar
	for _, v := range p.Env {
		switch err := validate(ctx, v1beta1.WorkspaceParameters{Env: []v1beta1.EnvVar{{Name: v.Name, Value: v.Value}}}); {
		case err == nil:
			kept, in.Env = append(kept, v), append(in.Env, run.Value{Name: v.Name})
		case run.ReasonOf(err) == "":
			return nil, err
		default:
			m.losef("env "+v.Name, "%s", strings.TrimPrefix(err.Error(), "env "+v.Name+": "))
		}
	}
	p.Env = kept
	return in, nil
}

// flagProblem shortens an error about a flag for the report, which names the field itself and has
// already removed the flag.
func flagProblem(err error) string {
	if flag, ok := errors.AsType[*inputs.FlagError](err); ok {
		return flag.Problem
	}
	return err.Error()
}

// check removes what the provider would refuse, and works out what a grant has to allow.
func (m *migration) check(ctx context.Context) error {
	p := &m.params
	in, err := m.dropRefused(ctx)
	if err != nil {
		return err
	}

	switch p.Source {
	case v1beta1.ModuleSourceRemote:
		address, err := address.Parse(strings.TrimSpace(p.Module), "")
		if err != nil {
			return fmt.Errorf("its module cannot be fetched: %w", err)
		}
		in.Source, m.modules = &address, []string{address.String()}
	case v1beta1.ModuleSourceFlux:
		in.Source, m.modules = &address.Address{}, []string{"the URL that " + p.Module + " fetches"}
	case v1beta1.ModuleSourceInline:
	default:
		return fmt.Errorf("its source is %q: it has to be Inline, Remote or Flux", p.Source)
	}
	in.Files, in.Config.Shared = p.Files, m.config.shared()
	if spec := m.config.spec; spec != nil {
		in.Config.Configuration, in.Config.BackendFile = spec.Configuration, spec.BackendFile
		for _, credential := range spec.Credentials {
			in.Config.Credentials = append(in.Config.Credentials, run.File{Name: credential.Filename})
		}
	}
	m.tenantCode = policy.TenantCode(in)
	if m.config.shared() {
		m.tenantCode = append(m.tenantCode, "taking over a state under a shared config")
	}
	return nil
}

// setFluxSource makes a Flux source the Workspace's module. The source has to be in the tenant's
// namespace.
func (m *migration) setFluxSource(field, sourceKind, namespace, name string) error {
	i := slices.IndexFunc(fluxKinds, func(k string) bool { return strings.EqualFold(k, sourceKind) })
	if i < 0 || namespace == "" || name == "" {
		return fmt.Errorf("%s has to name a GitRepository, an OCIRepository or a Bucket", field)
	}
	if tenant := m.tenant(); tenant != "" && tenant != namespace {
		m.losef(field, "a Flux source has to be in the Workspace's namespace. Create %s %s in %s, like the one in %s", fluxKinds[i], name, tenant, namespace)
		namespace = tenant
	}
	m.params.Source, m.params.Module = v1beta1.ModuleSourceFlux, fluxKinds[i]+"::"+namespace+"/"+name
	return nil
}

var fluxKinds = []string{"GitRepository", "OCIRepository", "Bucket"}
