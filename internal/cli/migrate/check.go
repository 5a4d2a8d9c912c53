package migrate

import (
	"context"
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

// blanks is a cluster in which every config exists, and is empty.
type blanks struct{ client.Reader }

func (blanks) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return nil
}

// refusal asks the provider's own resolver what it would say to some parameters.
func refusal(ctx context.Context, p v1beta1.WorkspaceParameters) error {
	ws := &v1beta1.Workspace{ObjectMeta: metav1.ObjectMeta{Namespace: "probe", Name: "probe"}}
	ws.Spec.ForProvider = p
	ws.Spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: v1beta1.ProviderConfigKind, Name: "probe"}
	_, err := (&inputs.Resolver{Reader: blanks{}, Touch: func(inputs.Reference) {}}).Resolve(ctx, ws)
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

var argFields = map[string]func(*v1beta1.WorkspaceParameters) *[]string{
	"initArgs":    func(p *v1beta1.WorkspaceParameters) *[]string { return &p.InitArgs },
	"planArgs":    func(p *v1beta1.WorkspaceParameters) *[]string { return &p.PlanArgs },
	"applyArgs":   func(p *v1beta1.WorkspaceParameters) *[]string { return &p.ApplyArgs },
	"destroyArgs": func(p *v1beta1.WorkspaceParameters) *[]string { return &p.DestroyArgs },
}

// check takes out the flags and variables that the provider would refuse, and
// works out what a grant has to allow.
func (m *migration) check(ctx context.Context) error {
	p := &m.params
	in := &run.Inputs{}
	for _, field := range []string{"initArgs", "planArgs", "applyArgs", "destroyArgs"} {
		var kept []string
		for _, flag := range groupFlags(*argFields[field](p)) {
			probe := v1beta1.WorkspaceParameters{Source: v1beta1.ModuleSourceInline}
			*argFields[field](&probe) = flag
			if err := refusal(ctx, probe); err == nil {
				kept = append(kept, flag...)
			} else {
				why, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), field+": "), ". Remove it")
				m.losef("spec.forProvider."+field, "%s", why)
			}
		}
		if *argFields[field](p) = kept; len(kept) > 0 {
			in.Args = append(in.Args, field)
		}
	}
	p.Env = slices.DeleteFunc(p.Env, func(v v1beta1.EnvVar) bool {
		err := refusal(ctx, v1beta1.WorkspaceParameters{Source: v1beta1.ModuleSourceInline, Env: []v1beta1.EnvVar{{Name: v.Name, Value: v.Value}}})
		if err != nil {
			m.losef("env "+v.Name, "%s", strings.TrimPrefix(err.Error(), "env "+v.Name+": "))
		} else {
			in.Env = append(in.Env, run.Value{Name: v.Name})
		}
		return err != nil
	})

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
	if m.tenantCode = policy.TenantCode(in); m.config.shared() {
		m.tenantCode = append(m.tenantCode, "taking over a state under a shared config")
	}
	return nil
}

// setFluxSource names a Flux source, which has to be the tenant's.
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
