package runner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// A folder is where a state's runs take place. Its path never changes, because
// path.cwd and abspath() put it into resources.
type folder string

func (f folder) path(elem ...string) string {
	return filepath.Join(append([]string{string(f)}, elem...)...)
}

// source holds the whole repository or archive, and what runs add to it.
func (f folder) source() string { return f.path("src") }

// kept holds what the runner knows about source, and goes with it.
func (f folder) kept(name string) string { return f.path("kept", name) }

// state holds the built-in state. It outlives source, since after a crash it may
// be ahead of the store.
func (f folder) state(elem ...string) string {
	return f.path(append([]string{"state"}, elem...)...)
}

// private is the run's HOME, and holds its secrets for as long as it lasts.
func (f folder) private(elem ...string) string {
	return f.path(append([]string{"run"}, elem...)...)
}

// tmp is the run's TMPDIR. It is short because sockets go there.
func (f folder) tmp() string { return f.path("t") }

// contents describes a folder that is ready for runs.
type contents struct {
	// made digests what the folder was made from, but for its code and epoch.
	made  string
	epoch int

	// code has no blobs that are in the kept folder, and from is the identity of
	// the stored code that it set out from.
	code run.Code
	from string

	// root is the root module's path in the source, with slashes.
	root      string
	config    *tfconfig.Config
	providers map[string]string

	// types and stateTypes are those of the resources in the code and in the state.
	types, stateTypes []string

	// lock is that of the code's providers. forState are those that the state
	// needs, and earlierLock pins any of them that the code has dropped.
	lock        []byte
	forState    []string
	earlierLock []byte

	// backend is the type of one other than the built-in, and moduleBackend means
	// that the module declares it.
	backend       string
	moduleBackend bool

	cli *engine.CLI

	// initialised digests the providers with which init has run.
	initialised string

	// opaque means that its plan files cannot be read, as when they are encrypted.
	opaque bool

	// plan digests the last plan made here.
	plan string
}

// need notes what the engine has to have for a state.
func (h *contents) need(s *state) { h.forState, h.stateTypes = s.Providers, s.Types() }

func (e *execution) rootDir() string {
	return filepath.Join(e.dir.source(), filepath.FromSlash(e.holds.root))
}

// lay writes a file of ours into the source, by its path from the root module.
func (e *execution) lay(name string, content []byte, mode os.FileMode) error {
	if err := e.dir.write(filepath.Join(e.rootDir(), name), content, mode); err != nil {
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}

// writePrivate writes a file that lasts for this run, and returns its path.
func (e *execution) writePrivate(name, origin string, content []byte) (string, error) {
	path := e.dir.private(name)
	if origin != "" {
		e.origins[name] = origin
	}
	return path, e.dir.write(path, content, 0o600)
}

// renew replaces folders with empty ones.
func renew(dirs ...string) error {
	for _, dir := range dirs {
		if err := errors.Join(removeAll(dir), os.MkdirAll(dir, 0o700)); err != nil {
			return fmt.Errorf("cannot make the run's folder: %w", err)
		}
	}
	return nil
}

// removeSecrets leaves no credentials or variables on disk between runs.
func (e *execution) removeSecrets() {
	_ = removeAll(e.dir.private())
	_ = removeAll(e.dir.tmp())
	if e.holds == nil {
		return
	}
	for _, f := range e.in.Config.Credentials {
		if f.ForModule() {
			_ = e.dir.remove(filepath.Join(e.rootDir(), f.Name))
		}
	}
}
