package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// A Transfer moves states between the store and the Secrets that actions name.
type Transfer interface {
	Read(ctx context.Context, a lifecycle.Action) ([]byte, error)
	Write(ctx context.Context, a lifecycle.Action, state []byte) error
}

// act carries out a state action.
func (w *work) act(ctx context.Context) error {
	message, files, err := w.perform(ctx)
	// One that the provider cut short has not had its try.
	cause := interruption(ctx, err)
	again := cause != nil && !errors.Is(cause, errTimeout)
	replaced := err == nil && w.incoming != nil

	voided := false
	if _, err := w.commit(ctx, nil, nil, func(r *record.Record) {
		pending := r.Plan != nil
		if replaced {
			lifecycle.Replaced(r, w.order, *w.found, *w.incoming, w.started)
		}
		if err == nil && files != nil {
			lifecycle.FilesImported(r, w.order, files)
		}
		if !again {
			lifecycle.Acted(r, w.order, message, err)
		}
		voided = pending && r.Plan == nil
		w.endLease(r, again)
	}); err != nil {
		return err
	}
	if voided {
		w.report(ctx, Report{}) // While the Workspace is paused, no new plan takes the old one's place.
	}
	w.log.Info("An action ended", "action", w.order.Action.Name, "type", w.order.Action.Spec.Type, "succeeded", err == nil)
	if replaced {
		return w.claim(ctx, w.found.Location)
	}
	return nil
}

// perform also returns the files of runs, if the action brings any.
func (w *work) perform(ctx context.Context) (message string, files *blob.Blob, err error) {
	r, a := w.order.Record, w.order.Action
	var content []byte
	switch spec := a.Spec; {
	case a.Refusal != "":
		err = errors.New(a.Refusal)
	case spec.Version != 0 && r.Version(spec.Version) == nil:
		err = fmt.Errorf("the store has no version %d of this state: see status.atProvider.stateVersions", spec.Version)
	case w.order.Inputs == nil && lifecycle.NeedsEngine(r, a):
		err = w.noInputs()
	case spec.Type == v1beta1.ActionForceUnlock:
		message, err = w.unlock(ctx)
	case spec.Type == v1beta1.ActionExportState:
		message, err = w.export(ctx)
	case spec.Type == v1beta1.ActionImportState && spec.Bundle:
		return w.importBundle(ctx)
	case spec.Type == v1beta1.ActionImportState:
		if content, err = w.opts.Transfer.Read(ctx, *a); err == nil {
			message, err = w.replace(ctx, tfconfig.Text(content))
		}
	default:
		if content, err = blob.Read(ctx, w.opts.Store, r.Content(spec.Version)); err == nil {
			message, err = w.replace(ctx, content)
		}
	}
	return message, nil, err
}

func (w *work) unlock(ctx context.Context) (string, error) {
	if !lifecycle.NeedsEngine(w.order.Record, w.order.Action) {
		return "", errors.New("this state is in the built-in store, whose leases run out by themselves")
	}
	req := w.order.RunRequest()
	req.LockID = w.order.Action.Spec.LockID
	_, err := w.execute(ctx, req)
	return "Lock " + req.LockID + " was released.", err
}

func (w *work) export(ctx context.Context) (string, error) {
	r, a := w.order.Record, w.order.Action
	stored := r.Content(r.State.Current)
	switch {
	case a.Spec.Version != 0:
		stored = r.Content(a.Spec.Version)
	case lifecycle.NeedsEngine(r, a):
		res, err := w.execute(ctx, w.order.RunRequest())
		if err != nil {
			return "", err
		}
		stored = res.State.Content
	}
	content, err := blob.Read(ctx, w.opts.Store, stored)
	if err != nil {
		return "", err
	}
	if a.Spec.Bundle {
		return w.exportBundle(ctx, content)
	}
	s, err := engine.ParseState(content)
	if err != nil {
		return "", errors.New("this Workspace has no state yet")
	}
	return fmt.Sprintf("Serial %d, with %s, is in Secret %s.", s.Summary.Serial, run.Resources(s.Summary.Resources), a.Spec.SecretName),
		w.opts.Transfer.Write(ctx, *a, content)
}

// replace makes content the state. The caller commits it.
func (w *work) replace(ctx context.Context, content []byte) (string, error) {
	s, err := engine.ParseState(content)
	if err != nil {
		return "", fmt.Errorf("the state was refused: %w", err)
	}
	r := w.order.Record
	if v := r.Version(w.order.Action.Spec.Version); v != nil {
		s.Summary = v.Summary // Which an encrypted state does not tell.
	}
	w.incoming = &run.State{Summary: s.Summary, Content: blob.Of(content)}
	if w.order.Action.Spec.Type == v1beta1.ActionImportState {
		w.incoming.Content.Rewrite = w.lease.ID
	}
	w.found = &run.FoundState{Location: r.State.Location}
	if lifecycle.NeedsEngine(r, w.order.Action) {
		req := w.order.RunRequest()
		req.Push = w.incoming.Content
		_, err = w.execute(ctx, req)
	}
	return fmt.Sprintf("The state is now serial %d, with %s.", s.Summary.Serial, run.Resources(s.Summary.Resources)), err
}

func (w *work) checkImport(found run.FoundState) error {
	if name := w.order.Record.Key.Name; w.incoming != nil && found.Location.Backend == "" && name != w.order.Inputs.Name {
		// The state would stay under the old name, where no later Workspace looks.
		return run.Blockedf(reason.ImportRefused, "This Workspace's built-in state is kept under the external name %s. Set that again, or import into a new Workspace.", name)
	}
	if spec := w.order.Action.Spec; spec.Type != v1beta1.ActionImportState || spec.Force {
		return nil
	}
	return lifecycle.CheckImport(w.incoming.Summary, w.order.Record.State.Summary, found.State.Summary)
}
