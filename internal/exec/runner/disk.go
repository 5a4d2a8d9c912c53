package runner

import (
	"context"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/exec/workdir"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// A diskWatch puts one run under the Runner's guard, if the Runner has one.
type diskWatch struct {
	guard     *workdir.Guard
	interrupt context.CancelFunc
	watch     *workdir.Watch
}

// newDiskWatch also returns the context that the guard cancels to stop the run.
func newDiskWatch(ctx context.Context, guard *workdir.Guard) (context.Context, *diskWatch) {
	d := &diskWatch{guard: guard}
	ctx, d.interrupt = context.WithCancel(ctx)
	return ctx, d
}

// begin starts to watch, and returns the sandbox with its limits. The folder may be deleted from
// here on, so any state that a crash left there must have been salvaged.
func (d *diskWatch) begin(folder workdir.Folder, config *run.Config, sb sandbox.Sandbox) sandbox.Sandbox {
	if d.guard == nil {
		return sb
	}
	d.watch = d.guard.Watch(folder, config, d.interrupt)
	return d.watch.Limit(sb)
}

// end returns an error if the run has passed its limit.
func (d *diskWatch) end() error {
	defer d.interrupt()
	if d.watch == nil {
		return nil
	}
	return d.watch.End()
}
