package runner

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
	"github.com/provideriac/provider-iac/internal/tf/providers"
)

// An installer is all that decides where providers come from. The engine that
// installs them gets nothing else, so that no tenant can steer what others run.
type installer struct {
	Engine    string
	CLIConfig []byte
	Env       map[string]string
	Readable  []string
}

func (e *execution) installer() installer {
	access := e.access()
	env := fetch.RegistryTokens(e.in.Config.Repositories)
	for name, value := range access.Env {
		if strings.HasPrefix(name, "TF_TOKEN_") || strings.HasPrefix(name, "SSL_CERT_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			env[name] = value
		}
	}
	readable := slices.Concat(e.mirrors, access.Readable)
	if c := &e.in.Config; c.Shared {
		readable = append(readable, fetch.Mirrors(c.CLIConfig())...)
	}
	return installer{Engine: string(e.in.Engine.Name), CLIConfig: access.CLIConfig, Env: env, Readable: readable}
}

func (e *execution) pluginScope() string { return run.Digest(e.installer()) }

// lockProviders chooses and installs the providers that the code needs, and
// returns their versions.
func (e *execution) lockProviders(ctx context.Context, committed []byte) (map[string]string, error) {
	h := e.holds
	if e.req.Code != nil {
		var err error
		if h.earlierLock, err = blob.Read(ctx, e.opts.Blobs, e.req.Code.Lock); err != nil {
			return nil, err
		}
	}
	if e.req.Apply != nil {
		committed = h.earlierLock
	}
	req := e.pluginRequest(h.providers, committed, h.earlierLock)
	req.Upgrade = e.req.Plan.Upgrade
	for _, p := range e.in.Providers {
		req.Overridden = append(req.Overridden, h.config.ProviderAddress(p.Name, p.Source, e.tofu()))
	}
	installed, err := e.ensure(ctx, req)
	h.lock = installed.Lock
	return installed.Versions, err
}

// provide adds the providers that only the state needs, and returns all that init
// has to have. Those that are in the store cost nothing.
func (e *execution) provide(ctx context.Context) (providers.Result, error) {
	h := e.holds
	req := e.pluginRequest(maps.Clone(h.providers), h.lock, h.earlierLock)
	for _, address := range h.forState {
		// OpenTofu reads Terraform's registry in a state as its own, unless the code names it.
		if _, named := h.providers[address]; !named && e.tofu() {
			address = inTofuRegistry(address)
		}
		if _, ok := req.Providers[address]; !ok {
			req.Providers[address] = ""
			req.Leftover = append(req.Leftover, address)
		}
	}
	e.noteProviders(req.Leftover)
	if err := e.checkLoads(); err != nil {
		return providers.Result{}, err
	}
	installed, err := e.ensure(ctx, req)
	h.code.Lock = blob.Of(installed.Lock)
	for _, p := range installed.Packages {
		e.box = e.box.Reading(p.Dir)
	}
	return installed, err
}

func inTofuRegistry(address string) string {
	if name, ok := strings.CutPrefix(address, "registry.terraform.io/"); ok {
		return "registry.opentofu.org/" + name
	}
	return address
}

func (e *execution) ensure(ctx context.Context, req providers.Request) (installed providers.Result, err error) {
	if e.opts.Supply != nil {
		return e.opts.Supply.Providers(ctx, req)
	}
	store := e.plugins
	if e.in.Config.OwnPlugins {
		store = providers.NewStore(e.dir.path("providers"))
	}
	e.usage.acquire(string(e.dir), false, func() (dirs []string) {
		installed, err = store.Ensure(ctx, req)
		for _, p := range installed.Packages {
			dirs = append(dirs, filepath.Dir(p.Dir))
		}
		return dirs
	})
	return installed, err
}

func (e *execution) pluginRequest(wanted map[string]string, committed, stored []byte) providers.Request {
	return providers.Request{
		Providers: wanted,
		Committed: committed,
		Stored:    stored,
		Scope:     e.pluginScope(),
		Init:      e.installProviders,
	}
}

func (e *execution) installProviders(ctx context.Context, dir string, env map[string]string) error {
	cli, err := engine.New(e.in.Engine.Name, e.binary, dir)
	if err != nil {
		return err
	}
	return e.withScratch(func(home string) error {
		in := e.installer()
		if err := os.WriteFile(filepath.Join(home, cliConfigFile), in.CLIConfig, 0o600); err != nil {
			return err
		}
		return cli.InstallProviders(ctx, engineBox(in.Env, home, home).Writing(dir).Reading(in.Readable...).With(env))
	})
}
