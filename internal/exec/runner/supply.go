package runner

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/exec/runlog"
	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/exec/workdir"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
	"github.com/provideriac/provider-iac/internal/tf/install"
	"github.com/provideriac/provider-iac/internal/tf/providers"
)

// A Supply gives one run its engine and its providers, on disk. Its methods are for one goroutine
// at a time, and Engine is called first.
type Supply interface {
	Engine(ctx context.Context) (install.Binary, error)
	Providers(ctx context.Context, req providers.Request) (providers.Result, error)
}

// An installer is the Supply that installs into the Runner's own work folder.
type installer struct {
	wanted    run.Engine
	engines   *install.Installer
	store     *providers.Store
	usage     *workdir.Usage
	guard     *workdir.Guard
	folder    workdir.Folder
	newEngine engine.Factory

	// access is what the run's fetches may use. origin is the part of it that concerns providers,
	// and scope is the digest of origin.
	access fetch.Access
	origin providerOrigin
	scope  string

	// ownStore means that the store is in the run's folder, and not shared.
	ownStore bool

	binary install.Binary
}

// A providerOrigin is all that decides where providers come from. The engine that installs them
// is given nothing else, so that no tenant can influence the providers that other tenants run.
type providerOrigin struct {
	Engine    string
	CLIConfig []byte
	Env       map[string]string
	Readable  []string
}

func (r *Runner) newInstaller(req *run.BaseRequest) *installer {
	in := &req.Inputs
	access := fetch.AccessFor(in, r.opts.CLIConfig, policy.RunAllowsTenantCode(req))
	origin := providerOrigin{
		Engine: string(in.Engine.Name), CLIConfig: access.CLIConfig,
		Env: fetch.RegistryTokens(in.Config.Repositories), Readable: slices.Concat(r.mirrors, access.Readable),
	}
	for name, value := range access.Env {
		if strings.HasPrefix(name, "TF_TOKEN_") || strings.HasPrefix(name, "SSL_CERT_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			origin.Env[name] = value
		}
	}
	if in.Config.Shared {
		origin.Readable = append(origin.Readable, fetch.Mirrors(in.Config.CLIConfig())...)
	}
	i := &installer{
		wanted: in.Engine, engines: r.opts.Engines, store: r.providers, usage: &r.folders.Usage, folder: r.folders.Folder(req.Folder),
		guard: r.guard, newEngine: r.newEngine, access: access, origin: origin, scope: run.Digest(origin),
	}
	if in.Config.OwnPlugins {
		i.store, i.ownStore = providers.NewStore(i.folder.Providers()), true
	}
	return i
}

// Engine finds or installs the requested engine.
func (i *installer) Engine(ctx context.Context) (_ install.Binary, err error) {
	i.usage.Record(i.folder, func() []string {
		i.binary, err = i.engines.Find(ctx, i.wanted.Name, i.wanted.Version)
		return []string{filepath.Dir(i.binary.Path)}
	})
	return i.binary, err
}

// Providers installs the requested providers. It sets the request's Scope, Init and Hold itself.
func (i *installer) Providers(ctx context.Context, req providers.Request) (installed providers.Result, err error) {
	req.Scope, req.Init = i.scope, i.download
	if watch := i.guard.WatchOf(i.folder); watch != nil && !i.ownStore {
		req.Hold = watch.Hold
	}
	i.usage.Record(i.folder, func() (dirs []string) {
		installed, err = i.store.Ensure(ctx, req)
		for _, p := range installed.Packages {
			dirs = append(dirs, filepath.Dir(p.Dir))
		}
		return dirs
	})
	return installed, err
}

// download has the engine download the providers that the module in dir requires.
func (i *installer) download(ctx context.Context, dir string, env map[string]string) error {
	cli, err := i.newEngine(i.wanted.Name, i.binary, dir)
	if err != nil {
		return err
	}
	return i.folder.WithScratch(func(home string) error {
		if err := os.WriteFile(filepath.Join(home, workdir.CLIConfigFile), i.origin.CLIConfig, 0o600); err != nil {
			return err
		}
		sb := workdir.EngineSandbox(i.origin.Env, home, home).Writing(dir).Reading(i.origin.Readable...).With(env)
		if watch := i.guard.WatchOf(i.folder); watch != nil {
			sb = watch.Limit(sb)
		}
		return cli.InstallProviders(ctx, sb)
	})
}

// Supply returns this Runner's engines and providers, for a run that takes place in a Job.
func (r *Runner) Supply(req run.BaseRequest) Supply {
	return &jobSupply{req: &req, local: r.newInstaller(&req), folders: r.folders, redactor: runlog.NewRedactor(&req.Inputs)}
}

type jobSupply struct {
	req      *run.BaseRequest
	local    *installer
	folders  *workdir.Pool[folderCache]
	redactor *runlog.Redactor
}

func (s *jobSupply) Engine(ctx context.Context) (install.Binary, error) {
	// A Job starts with nothing and asks for all that it needs, so what earlier runs used may be swept.
	s.folders.Usage.Forget(s.local.folder)
	binary, err := s.local.Engine(ctx)
	if err != nil {
		return install.Binary{}, explain(err, s.redactor, &s.req.Inputs.Config, false)
	}
	return binary, nil
}

// Providers checks the grants again, because a tenant may control the Job's pod, and the download
// can use the platform's credentials.
func (s *jobSupply) Providers(ctx context.Context, req providers.Request) (providers.Result, error) {
	if err := policy.CheckProviders(s.req, slices.Sorted(maps.Keys(req.Providers))); err != nil {
		return providers.Result{}, err
	}
	defer s.folders.Acquire(s.req.Folder).Release()
	// The download takes place in this pod, so it has the limits of a run here.
	ctx, disk := newDiskWatch(ctx, s.local.guard)
	disk.begin(s.local.folder, &run.Config{}, sandbox.Sandbox{})
	installed, err := s.local.Providers(ctx, req)
	if overLimit := disk.end(); overLimit != nil {
		return providers.Result{}, overLimit
	}
	if err != nil {
		return installed, explain(err, s.redactor, &s.req.Inputs.Config, false)
	}
	return installed, nil
}
