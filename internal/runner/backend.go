package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/blob"
	"github.com/provideriac/provider-iac/internal/engine"
	"github.com/provideriac/provider-iac/internal/module"
	"github.com/provideriac/provider-iac/internal/run"
	"github.com/provideriac/provider-iac/internal/sandbox"
)

const (
	defaultWorkspace = "default"
	envWorkspace     = "TF_WORKSPACE"
)

// A state is one that the engine can read, with its decrypted content.
type state struct {
	*engine.State

	plain []byte
}

func (e *execution) builtIn() bool { return e.holds.backend == "" }

// workspace returns the engine's workspace.
func (e *execution) workspace() string {
	if !engine.HasWorkspaces(e.holds.backend) && !e.in.Workspace.Chosen {
		return defaultWorkspace
	}
	return e.in.Workspace.Name
}

func (e *execution) inDefault() sandbox.Box {
	return e.box.With(map[string]string{envWorkspace: defaultWorkspace})
}

// open initialises the folder, and reports the state that it leads to. The
// reply to that report decides whether the run may go on.
func (e *execution) open(ctx context.Context) (*state, error) {
	var s *state
	var err error
	if e.builtIn() {
		if s, err = e.placeState(ctx); err != nil {
			return nil, err
		}
	}
	if s == nil || s.Encrypted {
		err = e.locking(ctx, func() error {
			s, err = e.initAndPull(ctx)
			return err
		})
	} else {
		e.holds.need(s)
		err = e.init(ctx, e.workspace())
	}
	if err != nil {
		return nil, err
	}
	e.learnState(s)

	config := &e.in.Config
	found := run.Found{State: run.State{Summary: s.Summary}}
	found.Reserved = config.Shared && config.BackendType != "" && !e.builtIn() && engine.HasWorkspaces(e.holds.backend) && !e.in.Workspace.Chosen
	if found.Location, err = e.locate(); err != nil {
		return nil, err
	}
	if found.DefaultResources, err = e.defaultResources(ctx, s); err != nil {
		return nil, err
	}
	if err := e.emit(run.Event{Found: &found}); err != nil {
		return nil, err
	}
	if e.req.Unpushed != nil && e.req.Kind == run.KindPlan {
		return e.pushRescued(ctx)
	}
	return s, nil
}

// init provides the providers, and runs the engine's init unless the folder has been
// through it with the same ones.
func (e *execution) init(ctx context.Context, workspace string) error {
	h := e.holds
	installed, err := e.provide(ctx)
	if err != nil {
		return err
	}
	// The engine neither installs nor hashes a provider that is served to it.
	served, err := e.accelerate(ctx, installed.Packages)
	with := run.Digest(append(served, string(installed.Lock)))
	if err != nil || h.initialised == with {
		return err
	}
	files, err := e.backendFiles()
	if err != nil {
		return err
	}
	if err := e.lay(lockFile, installed.Lock, 0o644); err != nil {
		return err
	}
	box := e.box.Listing(installed.Dir)
	if workspace != e.workspace() {
		box = box.With(map[string]string{envWorkspace: workspace})
	}
	h.initialised = ""
	if err := h.cli.Init(ctx, box, installed.Dir, h.backend, files); err != nil {
		return err
	}
	h.initialised = with
	return nil
}

// initAndPull reads a state that only the engine can. That state may need more
// providers than the code does, and init fails without them, but only after it
// has set up the backend.
func (e *execution) initAndPull(ctx context.Context) (*state, error) {
	h := e.holds
	initErr := e.init(ctx, e.workspace())
	missing := engine.Says(initErr, "workspace") && engine.Says(initErr, "does not exist")
	if missing {
		// Only an initialised backend can make a workspace. If this init fails too,
		// the one after the workspace has been made will say why.
		_ = e.init(ctx, defaultWorkspace)
		h.initialised = ""
	}
	if initErr != nil {
		if _, err := e.readBackend(); err != nil || ctx.Err() != nil {
			return nil, initErr
		}
		// Without the lock, the engine does not ask for providers that are not there.
		if err := e.dir.remove(filepath.Join(e.rootDir(), lockFile)); err != nil {
			return nil, initErr
		}
		if missing {
			if err := h.cli.NewWorkspace(ctx, e.box, e.workspace()); err != nil {
				return nil, err
			}
		}
	}
	s, err := e.pull(ctx)
	if err != nil && initErr != nil {
		return nil, initErr
	}
	if err != nil {
		return nil, err
	}
	h.need(s)
	return s, e.init(ctx, e.workspace())
}

func (e *execution) pull(ctx context.Context) (*state, error) {
	plain, err := e.holds.cli.Pull(ctx, e.box)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(plain)) == 0 {
		return &state{State: &engine.State{}}, nil
	}
	s, err := engine.ParseState(plain)
	if err != nil {
		return nil, run.Blockedf("The backend's state is unreadable: %s.", err)
	}
	// Backends make up a blank state, and a lineage, for a workspace that has none.
	// One of the recorded lineage is ours, emptied.
	if !e.builtIn() && s.Blank() && s.Summary.Lineage != e.req.Summary.Lineage {
		s.Summary = run.Summary{}
	}
	return &state{State: s, plain: plain}, nil
}

// backendFiles writes the backend's settings, since they may hold secrets.
func (e *execution) backendFiles() ([]string, error) {
	config := &e.in.Config
	var contents [][]byte
	switch {
	case e.builtIn():
		settings, err := json.Marshal(e.builtInSettings())
		if err != nil {
			return nil, err
		}
		content, err := module.BackendConfig("local", settings)
		if err != nil {
			return nil, err
		}
		file, err := e.writePrivate("state.tfbackend", "", content)
		return []string{file}, err
	case config.BackendConfig != nil:
		content, err := module.BackendConfig(config.BackendType, config.BackendConfig)
		if err != nil {
			return nil, run.Blockedf("The config's backend.config is not valid: %s", err)
		}
		contents = append(contents, content)
	case config.BackendFile != "":
		contents = append(contents, module.Text([]byte(config.BackendFile)))
	}
	for _, arg := range e.in.Init.BackendConfig {
		content, err := e.backendArg(arg)
		if err != nil {
			return nil, run.Blockedf("initArgs: -backend-config: %s", err)
		}
		contents = append(contents, content)
	}

	files := make([]string, len(contents))
	for i, content := range contents {
		var err error
		if files[i], err = e.writePrivate(fmt.Sprintf("settings-%d.tfbackend", i), "the backend's settings", content); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (e *execution) backendArg(arg string) ([]byte, error) {
	key, value, ok := strings.Cut(arg, "=")
	if !ok {
		content, err := e.readFromModule(arg)
		return module.Text(content), err
	}
	setting, err := json.Marshal(map[string]string{strings.TrimSpace(key): value})
	if err != nil {
		return nil, err
	}
	return module.BackendConfig(e.holds.backend, setting)
}

func (e *execution) readBackend() (engine.Backend, error) {
	content, _ := e.dir.read(filepath.Join(e.rootDir(), engine.BackendFile)) // Without it there is nothing to parse.
	return engine.ParseBackend(content)
}

// locate asks the engine where the state is, since an override file of the
// module's can have moved it.
func (e *execution) locate() (run.Location, error) {
	b, err := e.readBackend()
	if err != nil {
		return run.Location{}, err
	}
	expected := b.Type == e.holds.backend
	if e.builtIn() {
		settings := e.builtInSettings()
		expected = b.Type == "local" && b.Setting("path") == settings["path"] && b.Setting("workspace_dir") == settings["workspace_dir"]
	}
	switch {
	case !expected:
		return run.Location{}, run.Blockedf("An override file of the module's moves the state to a %s backend. Remove that backend block, or give the file a name that sorts before %s.", b.Type, overrideFile)
	case e.builtIn():
		return e.in.BuiltInLocation(), nil
	}
	return b.Locate(e.workspace(), e.box.Env), nil
}

// defaultResources looks for the state of a module that was run by hand, with
// no workspace, so that it is not built a second time.
func (e *execution) defaultResources(ctx context.Context, s *state) (int, error) {
	if e.builtIn() || !e.holds.moduleBackend || e.in.Workspace.Chosen || e.workspace() == defaultWorkspace ||
		s.Summary.Resources > 0 || e.req.Epoch > 0 || e.req.Kind != run.KindPlan {
		return 0, nil
	}
	plain, err := e.holds.cli.Pull(ctx, e.inDefault())
	if err != nil || len(bytes.TrimSpace(plain)) == 0 {
		return 0, err
	}
	other, err := engine.ParseState(plain)
	if err != nil {
		return 0, run.Blockedf("The state of the backend's default workspace is unreadable: %s.", err)
	}
	return other.Summary.Resources, nil
}

// dropWorkspace removes from another backend a workspace that we named, and have
// emptied. One that stays behind does no harm.
func (e *execution) dropWorkspace(ctx context.Context) {
	if name := e.workspace(); !e.builtIn() && !e.in.Workspace.Chosen && name != defaultWorkspace {
		_ = e.holds.cli.DeleteWorkspace(ctx, e.inDefault(), name)
	}
}

// push replaces the state with the request's.
func (e *execution) push(ctx context.Context) error {
	if e.builtIn() {
		return nil
	}
	return e.pushBlob(ctx, e.req.Push, true)
}

func (e *execution) pushBlob(ctx context.Context, content *blob.Blob, force bool) error {
	data, err := blob.Read(ctx, e.opts.Blobs, content)
	if err != nil {
		return err
	}
	file, err := e.writePrivate("push.tfstate", "the state", data)
	if err != nil {
		return err
	}
	return e.locking(ctx, func() error { return e.holds.cli.Push(ctx, e.box, file, force) })
}

// pushRescued gives the backend the state that it would not take from an apply.
func (e *execution) pushRescued(ctx context.Context) (*state, error) {
	if e.builtIn() {
		return nil, run.Blockedf("A state that another backend would not take is waiting to be written there. Undo the change of backend, or use RestoreState with the version marked recovery.")
	}
	if err := e.pushBlob(ctx, e.req.Unpushed, false); err != nil {
		return nil, run.Blockedf("The last apply's state is safe in the store, but its backend does not take it: %s. It is tried again; RestoreState with the version marked recovery forces it.",
			strings.TrimSuffix(err.Error(), "."))
	}
	s, err := e.initAndPull(ctx)
	if err != nil {
		return nil, err
	}
	return s, e.emit(run.Event{Pushed: true, State: &run.State{Summary: s.Summary}})
}

// locking runs a command that takes the state's lock. It releases one that a
// dead run of ours has left, and only shows anyone else's.
func (e *execution) locking(ctx context.Context, command func() error) error {
	err := command()
	lock, locked := engine.LockOf(err)
	if locked && slices.ContainsFunc(e.req.Dead, lock.LeftBy) {
		e.log.add("Releasing lock " + lock.ID + ", which an interrupted run of this Workspace left.")
		if err := e.holds.cli.Unlock(ctx, e.box, lock.ID); err != nil {
			return errors.Join(lock.Held(), err)
		}
		err = command()
		lock, locked = engine.LockOf(err)
	}
	if locked {
		return lock.Held()
	}
	return err
}
