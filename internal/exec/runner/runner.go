// Package runner carries one run from start to end. It knows nothing of
// Kubernetes.
package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/redact"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
	"github.com/provideriac/provider-iac/internal/tf/install"
	"github.com/provideriac/provider-iac/internal/tf/providers"
	"github.com/provideriac/provider-iac/internal/tf/proxy"
)

// MaxWorkDir is the longest path that the work folder may have. Providers listen
// on Unix sockets under it, whose paths are limited to about 100 bytes.
const MaxWorkDir = 50

// Options configure a Runner.
type Options struct {
	// WorkDir is an absolute path. It may be emptied between any two runs.
	WorkDir string

	// CLIConfig is the engine's CLI configuration for every run.
	CLIConfig []byte

	Engines *install.Installer
	Blobs   blob.Loader

	// Supply, if it is set, takes the place of Engines and of the store of providers.
	Supply Supply
}

// A Runner runs engines in this process's pod.
type Runner struct {
	opts        Options
	plugins     *providers.Store
	accelerator *proxy.Accelerator
	usage       usage

	// publicCLIConfig is what module code may see of Options.CLIConfig, and mirrors
	// are the folders that it names.
	publicCLIConfig []byte
	mirrors         []string

	mu    sync.Mutex
	slots map[string]*slot
}

// A slot guards a folder, and remembers what it holds.
type slot struct {
	sync.Mutex

	holds *contents
}

// New returns a Runner.
func New(o Options) *Runner {
	return &Runner{
		opts: o, plugins: providers.NewStore(filepath.Join(o.WorkDir, "providers")), slots: map[string]*slot{},
		accelerator:     proxy.New(proxy.Options{Dir: schemaDir(o.WorkDir)}),
		publicCLIConfig: fetch.WithoutCredentials(o.CLIConfig), mirrors: fetch.Mirrors(o.CLIConfig),
	}
}

func schemaDir(workDir string) string { return filepath.Join(workDir, "schemas") }

// SchemaDir returns the folder in which the accelerator keeps its schemas.
func (r *Runner) SchemaDir() string { return schemaDir(r.opts.WorkDir) }

func (r *Runner) take(name string) *slot {
	r.mu.Lock()
	if r.slots[name] == nil {
		r.slots[name] = &slot{}
	}
	s := r.slots[name]
	r.mu.Unlock()
	s.Lock()
	return s
}

func (r *Runner) folder(name string) folder {
	return folder(filepath.Join(r.opts.WorkDir, "runs", name))
}

// Discard removes the folder of a state that has no more runs.
func (r *Runner) Discard(name string) error {
	defer r.take(name).Unlock()
	r.mu.Lock()
	delete(r.slots, name)
	r.mu.Unlock()
	r.usage.forget(string(r.folder(name)))
	return removeAll(string(r.folder(name)))
}

// An execution is one run.
type execution struct {
	*Runner

	req    run.Request
	in     *run.Inputs
	emit   func(run.Event) error
	result run.Result

	dir    folder
	holds  *contents
	binary install.Binary

	// box is for commands that load the module, and varFiles are their variables.
	box      sandbox.Sandbox
	varFiles []string

	// session is the accelerator's, and crashes are the last words of its providers.
	session *proxy.Session
	crashes []string

	// variableSecrets are the scrubber's that the module was given as variables.
	scrubber        redact.Scrubber
	variableSecrets redact.Scrubber
	log             *log

	// origins maps generated files to what the user knows them by.
	origins map[string]string
}

func (r *Runner) newExecution(req run.Request, emit func(run.Event) error) *execution {
	e := &execution{Runner: r, req: req, in: &req.Inputs, emit: emit, dir: r.folder(req.Folder), origins: map[string]string{}}
	e.origins[configurationFile] = strings.ToLower(e.in.Config.Kind) + "/" + e.in.Config.Name + "/configuration"
	e.origins[overrideFile] = "providers or backend"
	e.log = e.newLog()
	e.variableSecrets.Add(e.learnInputs(e.in)...)
	return e
}

// Execute implements run.Executor.
func (r *Runner) Execute(ctx context.Context, req run.Request, emit func(run.Event) error) (run.Result, error) {
	s := r.take(req.Folder)
	defer s.Unlock()

	e := r.newExecution(req, emit)
	e.holds = s.holds
	err := e.execute(ctx)
	e.decelerate()
	e.removeSecrets()
	if s.holds = e.holds; err != nil {
		s.holds = nil
		e.noteFailure(err)
		err = e.explain(e.withCrashes(err))
	}
	e.result.Log, e.result.LogEnd = e.log.end()
	return e.result, err
}

func (e *execution) execute(ctx context.Context) error {
	if err := e.learnApplied(ctx); err != nil {
		return err
	}
	if err := e.findEngine(ctx); err != nil {
		return err
	}
	if e.req.Kind == run.KindPreview {
		return e.preview(ctx)
	}
	if err := e.salvage(); err != nil {
		return err
	}
	if err := e.prepare(ctx); err != nil {
		return err
	}
	e.result.Identity = e.holds.code.Identity
	if e.req.Plan.OnlyIfChanged && e.req.Code != nil && e.req.Code.Identity == e.holds.code.Identity {
		e.result.Skipped = true
		return nil
	}
	if done, err := e.check(ctx); done || err != nil {
		return err
	}
	state, err := e.open(ctx)
	if err != nil {
		return err
	}
	switch e.req.Kind {
	case run.KindPlan:
		return e.plan(ctx, state)
	case run.KindApply:
		return e.apply(ctx, state)
	case run.KindUnlock:
		return e.holds.cli.Unlock(ctx, e.box, e.req.LockID)
	case run.KindPull:
		e.result.State = &run.State{Summary: state.Summary, Content: blob.Of(state.plain)}
		return nil
	case run.KindPush:
		return e.push(ctx)
	default:
		return fmt.Errorf("unknown kind of run %q", e.req.Kind)
	}
}

// noteFailure logs the errors that no stream has, and says if a lock may be left.
func (e *execution) noteFailure(err error) {
	failure, ok := errors.AsType[*engine.Error](err)
	if !ok {
		return
	}
	e.result.MayHoldLock = failure.Killed || engine.Says(err, "releasing the state lock")
	if !failure.Streamed {
		for _, d := range failure.Diagnostics {
			e.log.add(engine.ErrorPrefix + d.String())
		}
	}
}

// removeAll also removes what a module has made read-only.
func removeAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, os.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(dir, func(path string, d os.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) //nolint:gosec // It follows no link, and the folder is about to go.
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// stream returns a reader of the engine's messages that fills the log.
func (e *execution) stream() *engine.Stream {
	return &engine.Stream{Log: e.log.add, Output: e.log.addOutput}
}
