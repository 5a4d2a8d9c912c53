package job

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/provideriac/provider-iac/internal/exec/runner"
	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tarball"
)

// lastCall is how long a pod that has changed nothing goes on calling after SIGTERM.
const lastCall = 10 * time.Second

var errEvicted = errors.New("the pod was told to stop")

// WorkOptions are the flags of a Job's process.
type WorkOptions struct {
	URL     string `help:"Where the provider is." required:""`
	WorkDir string `help:"The provider's work folder, which holds the run's token." required:"" type:"path"`
}

// A worker is a Job's process.
type worker struct {
	link     *link
	applying atomic.Bool
	events   int

	// calls lasts for as long as the provider is worth calling: for ever, once there
	// is a state that only this pod has.
	calls context.Context //nolint:containedctx // The runner's callback has none.
}

// Work carries out the run of this pod's Job. The end of terminate is SIGTERM.
func Work(terminate context.Context, o WorkOptions, log logr.Logger) error {
	l, err := newLink(o.URL, filepath.Join(o.WorkDir, linkFolder), log)
	if err != nil {
		return err
	}
	a, err := ask[*assignment](terminate, l, pathAssignment, nothing{})
	if err != nil {
		return err
	}
	log.Info("Starting a run", "kind", a.Request.Kind, "tenant", a.Request.Tenant, "externalName", a.Request.Inputs.Name)

	calls, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	ctx, interrupt := context.WithCancelCause(context.Background())
	defer interrupt(nil)
	w := &worker{link: l, calls: calls}
	go w.obey(interrupt)
	defer context.AfterFunc(terminate, func() {
		if w.applying.Load() {
			log.Info("Told to stop; the apply may go on for its grace", "grace", a.Grace.String())
			time.Sleep(a.Grace)
		}
		interrupt(errEvicted)
		if time.Sleep(lastCall); !w.applying.Load() {
			hangUp()
		}
	})()

	out := w.carryOut(ctx, a, o.WorkDir)
	if out.Error != nil && errors.Is(context.Cause(ctx), errEvicted) {
		out.Error = &run.Error{Class: run.Interrupted, Message: "The run was interrupted because its pod was evicted or deleted."}
	}
	if out.Error != nil && killedForMemory() {
		out.Error.Message = outOfMemory + " " + out.Error.Message
	}
	if _, err = ask[nothing](calls, l, pathOutcome, out); err != nil && !errors.Is(err, errOver) {
		return err
	}
	log.Info("The provider has the result", "succeeded", out.Error == nil)
	return nil
}

// obey interrupts the run when the provider says so, or no longer knows it.
func (w *worker) obey(interrupt context.CancelCauseFunc) {
	for {
		if o, err := ask[orders](w.calls, w.link, pathOrders, nothing{}); o.Interrupt || err != nil {
			interrupt(err)
			return
		}
	}
}

func (w *worker) emit(e run.Event) error {
	if e.Starting {
		w.applying.Store(true)
	}
	w.events++
	_, err := ask[nothing](w.calls, w.link, pathEvent, numbered{Number: w.events, Event: e})
	return err
}

func (w *worker) carryOut(ctx context.Context, a *assignment, workDir string) outcome {
	if sandbox.ABI() == 0 && !a.AllowUnsandboxed {
		return outcome{Error: wireError(run.Blockedf(reason.SandboxUnavailable, "The run's node has no Landlock, so its token cannot be hidden from module code. "+
			"Place the pod on Linux 5.13 or later with Landlock on, or start the provider with --allow-unsandboxed."))}
	}
	for name, value := range a.Proxies {
		if _, own := os.LookupEnv(name); !own {
			_ = os.Setenv(name, value) // It came from an environment, so it fits one.
		}
	}
	// The pod's identity and volumes are there for the run.
	req := a.Request
	req.Inputs.Config.ProviderIdentity, req.Inputs.Config.HostPaths = true, req.Inputs.Config.Job.Mounts

	provider := &remote{link: w.link, workDir: workDir, engine: req.Inputs.Engine.Name, have: map[string]bool{}}
	r := runner.New(runner.Options{WorkDir: workDir, CLIConfig: a.CLIConfig, Blobs: provider, Supply: provider})
	if a.Schemas != nil {
		_ = tarball.Unpack(ctx, provider, a.Schemas, r.SchemaDir(), nil) // Without them the run is only slower.
	}
	known := listSchemas(r.SchemaDir())
	res, err := r.Execute(ctx, req, w.emit)
	return outcome{Result: res, Error: wireError(err), Schemas: newSchemas(r.SchemaDir(), known)}
}

func listSchemas(dir string) []tarball.Entry {
	entries, _ := tarball.List(dir, func(path string) bool { return !strings.HasPrefix(path, "schemas") }) // With no folder there are none.
	return entries
}

// newSchemas packs the accelerator's, if the run has added any.
func newSchemas(dir string, known []tarball.Entry) *blob.Blob {
	entries := listSchemas(dir)
	if slices.EqualFunc(entries, known, func(a, b tarball.Entry) bool { return a.Path == b.Path }) {
		return nil
	}
	packed, err := tarball.Pack(dir, entries)
	if err != nil || packed.Size > maxSchemas {
		return nil
	}
	return packed
}
