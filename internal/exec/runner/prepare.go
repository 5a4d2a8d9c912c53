package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// The files that we add to the root module. The first has the name that
// provider-terraform gives it; the second sorts after a module's own overrides.
const (
	configurationFile = "crossplane-provider-config.tf"
	overrideFile      = "zzzz_iac_override.tf"
	lockFile          = ".terraform.lock.hcl"
)

// prepare leaves the folder holding the code, the credentials and the variables.
func (e *execution) prepare(ctx context.Context) error {
	if err := e.setUp(); err != nil {
		return err
	}
	revision, err := e.revision(ctx)
	if err != nil {
		return err
	}
	parts := []string{e.req.RecordID, e.in.Digests().Desired, e.binary.Path, e.binary.Version, e.pluginScope(), strconv.FormatBool(e.trusted())}
	for _, f := range e.in.Config.Credentials {
		parts = append(parts, f.Name)
	}
	made := run.Digest(parts)
	if e.stillHolds(made, revision) {
		e.result.Revision = e.holds.code.Revision
		err = cmp.Or(e.checkLoads(), e.writeCredentials(true), e.writeVariables())
	} else {
		err = e.build(ctx, made, revision)
	}
	if err != nil {
		return err
	}
	if name := e.workspace(); name != defaultWorkspace {
		e.box = e.box.With(map[string]string{envWorkspace: name})
	}
	return e.writeCredentials(false)
}

// revision returns the one to run, or "" if only a fetch can tell.
func (e *execution) revision(ctx context.Context) (string, error) {
	switch stored := e.storedCode(); {
	case e.req.Preview != nil:
		return "", nil
	case stored != nil && e.req.KeepCode:
		return stored.Version(), nil
	case e.in.Source == nil || e.req.Plan.Upgrade || stored == nil && e.holds == nil:
		return "", nil
	case e.in.Artifact != nil:
		return e.in.Artifact.Version(), nil
	case e.req.Revision != "" || !e.in.FollowsSource():
		return e.req.Revision, nil
	}
	return e.probe(ctx, *e.in.Source, e.access())
}

// storedCode returns the stored code if it is of this source and may be used.
func (e *execution) storedCode() *run.Code {
	if c := e.req.Code; c != nil && c.Address == e.in.CodeAddress() && !e.req.Plan.Upgrade {
		return c
	}
	return nil
}

// stillHolds reports whether the folder, as the last run left it, will do.
func (e *execution) stillHolds(made, revision string) bool {
	h, stored := e.holds, e.storedCode()
	if h == nil || stored == nil || h.made != made || h.epoch != e.req.Epoch {
		return false
	}
	if _, err := os.Stat(e.dir.kept(baselineFile)); err != nil {
		return false
	}
	switch {
	case e.req.Apply != nil:
		return h.code.Identity == stored.Identity && h.plan == e.req.Apply.File.Digest
	case e.req.KeepCode:
		return h.code.Identity == stored.Identity
	}
	return revision != "" && h.code.Version() == revision && (stored.Identity == h.code.Identity || stored.Identity == h.from)
}

// build makes the folder anew.
func (e *execution) build(ctx context.Context, made, revision string) error {
	if e.req.Apply != nil && e.req.Apply.Partial {
		return run.Stalef("The plan needs files that were too large to store, and its folder is gone.")
	}
	e.holds = &contents{made: made, epoch: e.req.Epoch}
	if e.req.Code != nil {
		e.holds.from = e.req.Code.Identity
	}
	// The state goes too. Any that counts has been salvaged, and the next code may be another's.
	if err := errors.Join(renew(e.dir.kept(""), e.dir.state()), removeAll(e.dir.source())); err != nil {
		return err
	}
	stored := e.storedCode()
	if stored != nil && !e.req.KeepCode && (revision == "" || revision != stored.Version()) {
		stored = nil
	}
	if err := e.obtain(ctx, stored); err != nil {
		return err
	}
	if err := e.layOver(); err != nil {
		return err
	}
	if err := e.writeVariables(); err != nil {
		return err
	}
	if err := e.load(ctx, stored); err != nil {
		return err
	}
	// Later runs need no more, and the rest holds the module's whole text.
	e.holds.config = &tfconfig.Config{Variables: e.holds.config.Variables}
	return e.restoreFiles(ctx, stored != nil)
}

func (e *execution) tofu() bool { return e.in.Engine.Name == run.OpenTofu }

// layOver adds the Workspace's and the config's code to the root module.
func (e *execution) layOver() error {
	h, config := e.holds, &e.in.Config
	for _, name := range slices.Sorted(maps.Keys(e.in.Files)) {
		if _, err := address.CleanRelativePath(path.Join(h.root, name)); err != nil {
			return run.Blockedf(reason.InvalidSpec, "files: the path %s leaves the source. Use a path inside it.", name)
		}
		if err := e.lay(name, []byte(e.in.Files[name]), fileMode(e.in.Files[name])); err != nil {
			return err
		}
	}
	// This comes first because it refuses an empty folder, which would plan to
	// destroy everything.
	own, err := tfconfig.Load(e.dir.source(), h.root, e.tofu())
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the source has no folder %q: check entrypoint, and any //folder in the address", h.root)
	}
	if err != nil {
		return err
	}
	e.noteShadows()
	if config.Configuration != "" {
		if err := e.lay(configurationFile, []byte(config.Configuration), 0o644); err != nil {
			return err
		}
	}
	if err := e.writeCredentials(true); err != nil {
		return err
	}
	if h.config, err = tfconfig.Load(e.dir.source(), h.root, e.tofu()); err != nil {
		return err
	}
	e.noteSources(own)
	if h.cli, err = engine.New(e.in.Engine.Name, e.binary, e.rootDir()); err != nil {
		return err
	}
	h.moduleBackend = config.BackendType == "" && own.Backend != ""
	return e.override()
}

// fileMode makes scripts executable, since files has no way to say so.
func fileMode(content string) os.FileMode {
	if len(content) > 1 && content[:2] == "#!" {
		return 0o755
	}
	return 0o644
}

// override decides on the backend, and writes it and the Workspace's providers
// into an override file.
func (e *execution) override() error {
	h, config := e.holds, &e.in.Config
	block := config.BackendType
	if h.backend = block; block == "" {
		h.backend = h.config.Backend
	}
	if h.backend == "" && (config.BackendFile != "" || len(e.in.Init.BackendConfig) > 0) {
		return run.Blockedf(reason.InvalidBackend, "Backend settings are given, by backendFile or -backend-config, but nothing declares a backend. Add a backend block, or use the config's backend field.")
	}
	if h.backend == "" || h.backend == "local" {
		h.backend, block = "", "local"
	}
	providers := make([]tfconfig.ProviderOverride, len(e.in.Providers))
	for i, p := range e.in.Providers {
		providers[i] = tfconfig.ProviderOverride(p)
	}
	content, err := h.config.Override(block, providers)
	if err != nil {
		return err
	}
	return e.lay(overrideFile, content, 0o644)
}

// namedFiles returns the module's files that the Workspace names, from the root module.
func (e *execution) namedFiles() []string {
	var names []string
	for _, layer := range e.in.Variables {
		if layer.Path != "" {
			names = append(names, layer.Path)
		}
	}
	return names
}

// load completes the code with its nested modules and providers, and names it.
func (e *execution) load(ctx context.Context, stored *run.Code) error {
	h, src := e.holds, e.dir.source()
	if err := e.nestedModules(ctx, stored); err != nil {
		return err
	}
	tree, err := tfconfig.LoadTree(src, h.root, e.tofu())
	if err != nil {
		return err
	}
	loaded, err := tree.Loaded(e.namedFiles()...)
	if err != nil {
		return err
	}
	if e.in.Source != nil {
		h.code.LoadablePaths = loaded.Reach
	}
	if e.req.Preview != nil && !e.touches(loaded) {
		return errUntouched
	}
	h.providers, h.types = tree.Providers(), tree.Types()
	e.noteProviders(nil)
	if err := e.checkLoads(); err != nil {
		return err
	}
	committed, err := e.dir.read(filepath.Join(e.rootDir(), lockFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	versions, err := e.lockProviders(ctx, committed)
	if err != nil {
		return err
	}
	h.code.Identity = run.Digest(struct {
		Modules   string
		Providers map[string]string
	}{loaded.Digest, versions})
	return nil
}
