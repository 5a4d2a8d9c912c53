// Package inputs resolves a Workspace, its config and all that they refer to
// into one value. An error that a person has to mend is of the class run.Blocked.
package inputs

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// A Resolver serves one resolution of one Workspace.
type Resolver struct {
	// Reader reads Secrets, ConfigMaps and configs.
	Reader client.Reader

	// Flux reads Flux's sources. Without it, only their names are checked.
	Flux FluxReader

	// Touch is told of each object before it is read, so that it can be watched.
	Touch func(Reference)

	// Output returns another Workspace's.
	Output func(ctx context.Context, ref v1beta1.KeyReference) (run.Output, error)

	// CLIConfig is the provider's own CLI configuration.
	CLIConfig []byte

	// Namespace is the provider's, which stands in for that of a Workspace with no tenant.
	Namespace string

	// roaming means that references may name any namespace.
	roaming bool
	data    map[Reference]map[string][]byte
}

// Resolved are inputs, and what else is known once the config has been read.
type Resolved struct {
	run.Inputs

	// DefaultEngine means that nothing names the engine.
	DefaultEngine bool

	// Waiting says why a Flux source has no artifact to fetch.
	Waiting string
}

// enter returns the namespace in which a Workspace's references are looked up.
func (r *Resolver) enter(ws scope.Workspace) string {
	r.roaming = ws.GetNamespace() == ""
	return cmp.Or(scope.Tenant(ws).Namespace, r.Namespace)
}

// Resolve returns a Workspace's inputs.
func (r *Resolver) Resolve(ctx context.Context, ws scope.Workspace) (*Resolved, error) {
	p, home := ws.GetParameters(), r.enter(ws)
	in := &Resolved{Inputs: run.Inputs{Name: scope.ExternalName(ws)}}
	if err := TakeCode(&in.Inputs, p); err != nil {
		return nil, err
	}
	if err := r.takeFlux(ctx, ws, home, in); err != nil {
		return nil, err
	}
	kind, name := scope.Config(ws)
	if name == "" {
		return nil, run.Blockedf(reason.InvalidSpec, "The Workspace names no config. Set providerConfigRef.")
	}
	spec, err := r.configSpec(ctx, kind, name, home)
	if err != nil {
		return nil, err
	}
	if in.Config, err = r.config(ctx, kind, name, home, spec); err != nil {
		return nil, err
	}
	if err := r.takeSourceKey(ctx, home, p, &in.Inputs); err != nil {
		return nil, err
	}
	in.Engine, in.DefaultEngine = chooseEngine(p.Engine, spec.Engine)
	if in.Workspace, err = chooseWorkspace(ws, &in.Config); err != nil {
		return nil, err
	}
	for _, provider := range p.Providers {
		in.Providers = append(in.Providers, run.Provider(provider))
	}
	if in.Env, err = r.workspaceEnv(ctx, home, p); err != nil {
		return nil, err
	}
	if in.Variables, err = r.variables(ctx, home, p); err != nil {
		return nil, err
	}
	return in, parseArgs(&in.Inputs, p)
}

// Config returns another config than the one that a Workspace names. For a
// cluster-scoped Workspace, the kind is always its own group's.
func (r *Resolver) Config(ctx context.Context, ws scope.Workspace, kind, name string) (run.Config, error) {
	home := r.enter(ws)
	if r.roaming {
		kind = cluster.QualifiedConfigKind
	}
	spec, err := r.configSpec(ctx, kind, name, home)
	if err != nil {
		return run.Config{}, err
	}
	return r.config(ctx, kind, name, home, spec)
}

// TakeCode replaces the module and its files with a Workspace's, and nothing else.
// Only Resolve can fill in a Flux source.
func TakeCode(in *run.Inputs, p *v1beta1.WorkspaceParameters) error {
	// Like provider-terraform, this takes /dir for a folder of the source.
	in.Entrypoint, in.Source, in.Pinned = path.Clean(strings.TrimLeft(p.Entrypoint, "/")), nil, false
	in.Artifact = nil
	subdir := ""
	if p.Source == v1beta1.ModuleSourceRemote {
		address, err := address.Parse(strings.TrimSpace(p.Module), p.ModuleVersion)
		if err != nil {
			return run.Blockedf(reason.InvalidSpec, "module: %s", err)
		}
		in.Source, in.Pinned, subdir = &address, p.RemotePullPolicy == v1beta1.RemotePullIfNotPresent, address.Subdir
	}
	root, err := address.CleanRelativePath(path.Join(subdir, in.Entrypoint))
	if err != nil {
		return run.Blockedf(reason.InvalidSpec, "The entrypoint %q leaves the source. Name a folder inside it.", p.Entrypoint)
	}

	in.Files = map[string]string{}
	if p.Source == v1beta1.ModuleSourceInline && p.Module != "" {
		name := "main.tf"
		if p.InlineFormat == v1beta1.FileFormatJSON {
			name = "main.tf.json"
		}
		in.Files[name] = string(tfconfig.Text([]byte(p.Module)))
	}
	for _, name := range sortedKeys(p.Files) {
		if err := addFile(in.Files, root, name, p.Files[name]); err != nil {
			return err
		}
	}
	return nil
}

func addFile(files map[string]string, root, name, text string) error {
	clean := path.Clean(name)
	if _, err := address.CleanRelativePath(path.Join(root, clean)); err != nil || path.IsAbs(clean) || clean == "." || path.Base(clean) == ".." {
		return run.Blockedf(reason.InvalidSpec, "files: %q is not the path of a file inside the module. Give it from the root module, as in modules/net/main.tf.", name)
	}
	if slices.Contains(strings.Split(clean, "/"), ".terraform") || strings.Contains(clean, ".tfstate") {
		return run.Blockedf(reason.InvalidSpec, "files: %q is the engine's to write. Remove it; a state comes in with ImportState.", name)
	}
	if _, taken := files[clean]; taken {
		return run.Blockedf(reason.InvalidSpec, "files: %q is given twice, or is the inline module's own file. Rename it.", name)
	}
	// The engines refuse a BOM before JSON, and other files are not ours to touch.
	if strings.HasSuffix(clean, ".json") && (run.File{Name: clean}).IsCode() {
		text = string(tfconfig.Text([]byte(text)))
	}
	files[clean] = text
	return nil
}

// chooseEngine takes the config's version only with the config's engine.
func chooseEngine(own, config *v1beta1.Engine) (e run.Engine, byDefault bool) {
	own, config = cmp.Or(own, &v1beta1.Engine{}), cmp.Or(config, &v1beta1.Engine{})
	name, version := cmp.Or(own.Name, config.Name, v1beta1.EngineOpenTofu), own.Version
	if version == "" && name == cmp.Or(config.Name, v1beta1.EngineOpenTofu) {
		version = config.Version
	}
	return run.Engine{Name: run.EngineName(name), Version: strings.TrimPrefix(version, "v")}, own.Name == "" && config.Name == ""
}

func chooseWorkspace(ws scope.Workspace, config *run.Config) (run.Workspace, error) {
	chosen := ws.GetParameters().EngineWorkspace
	name := cmp.Or(chosen, scope.ExternalName(ws))
	if name != url.PathEscape(name) || strings.HasPrefix(name, ".") {
		return run.Workspace{}, run.Blockedf(reason.InvalidSpec, "The external name %q cannot name the engine's workspace. Set engineWorkspace to letters, digits, dots and dashes.", name)
	}
	// Otherwise two tenants' Workspaces of one name would meet in one state.
	if tenant := scope.Tenant(ws).Namespace; tenant != "" && config.Shared && config.BackendType != "" && config.BackendType != "local" {
		name = tenant + "." + name
	}
	return run.Workspace{Name: name, Chosen: chosen != ""}, nil
}
