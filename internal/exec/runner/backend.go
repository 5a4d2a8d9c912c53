package runner

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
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

func (e *execution) inDefault() sandbox.Sandbox {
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
	found := run.FoundState{State: run.State{Summary: s.Summary}}
	found.Reserved = config.Shared && config.BackendType != "" && !e.builtIn() && engine.HasWorkspaces(e.holds.backend) && !e.in.Workspace.Chosen
	if found.Location, err = e.locate(); err != nil {
		return nil, err
	}
	if found.DefaultResources, err = e.defaultResources(ctx, s); err != nil {
		return nil, err
	}
	if p := e.req.Preview; p != nil {
		if p.Location.Address != found.Location.Address {
			return nil, errMoved
		}
		return s, nil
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
	if missing && e.req.Preview != nil {
		return nil, errMoved
	}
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
		return nil, run.Blockedf(reason.StateUnreadable, "The backend's state is unreadable: %s.", err)
	}
	// Backends make up a blank state, and a lineage, for a workspace that has none.
	// One of the recorded lineage is ours, emptied.
	if !e.builtIn() && s.Blank() && s.Summary.Lineage != e.req.Summary.Lineage {
		s.Summary = run.StateSummary{}
	}
	return &state{State: s, plain: plain}, nil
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
		return 0, run.Blockedf(reason.StateUnreadable, "The state of the backend's default workspace is unreadable: %s.", err)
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

// locking runs a command that takes the state's lock. It releases one that a
// dead run of ours has left, and only shows anyone else's.
func (e *execution) locking(ctx context.Context, command func() error) error {
	err := command()
	lock, locked := engine.LockOf(err)
	if locked && slices.ContainsFunc(e.req.PossibleLockHolders, lock.LeftBy) {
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
