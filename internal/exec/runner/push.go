package runner

import (
	"context"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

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
		return nil, run.Blockedf(reason.StateNotPushed, "A state that another backend would not take is waiting to be written there. Undo the change of backend, or use RestoreState with the version marked recovery.")
	}
	if err := e.pushBlob(ctx, e.req.Unpushed, false); err != nil {
		return nil, run.Blockedf(reason.StateNotPushed, "The last apply's state is safe in the store, but its backend does not take it: %s. It is tried again; RestoreState with the version marked recovery forces it.",
			strings.TrimSuffix(err.Error(), "."))
	}
	s, err := e.initAndPull(ctx)
	if err != nil {
		return nil, err
	}
	return s, e.emit(run.Event{Pushed: true, State: &run.State{Summary: s.Summary}})
}
