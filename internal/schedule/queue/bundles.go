package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/kube/statesecrets"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/statebundle"
)

// importBundle takes a state, and the files that belong to it. The caller commits both.
func (w *work) importBundle(ctx context.Context) (message string, files *blob.Blob, err error) {
	content, err := w.opts.Transfer.Read(ctx, *w.order.Action)
	if err != nil {
		return "", nil, err
	}
	b, err := statebundle.Decode(content)
	if err == nil {
		err = b.CheckMade()
	}
	if err != nil {
		return "", nil, fmt.Errorf("the bundle was refused: %w", err)
	}
	if b.State != nil {
		message, err = w.replaceUnlessWithdrawn(ctx, b.State)
	} else if keeper := w.order.Record.State.OwningConfig; keeper != "" && keeper != w.order.Inputs.Config.ID() {
		err = fmt.Errorf("the Workspace's state was made under %s, so under another config no files can be imported without a state", keeper)
	}
	switch {
	case err != nil || b.Made == nil:
		return message, nil, err
	case !policy.AllowsTenantCode(w.order.Grants):
		// They could take the place of a module's scripts.
		return strings.TrimSpace(message + " The files that runs made count as tenant code, and are not stored: the first plan makes them again."), nil, nil
	}
	return strings.TrimSpace(message + " The files that runs made are stored."), blob.Of(b.Made), nil
}

func (w *work) replaceUnlessWithdrawn(ctx context.Context, state []byte) (string, error) {
	message, err := w.replace(ctx, state)
	if err != nil || w.found.Location.Backend != "" {
		return message, err
	}
	// Loading the module takes a while, and an import that is given up removes its Secrets.
	if _, err := w.opts.Transfer.Read(ctx, *w.order.Action); err != nil {
		return "", fmt.Errorf("the import was withdrawn: %w", err)
	}
	return message, nil
}

// exportBundle hands over a state with the code and the inputs that it was applied with.
func (w *work) exportBundle(ctx context.Context, state []byte) (string, error) {
	r, a := w.order.Record, w.order.Action
	in, code, at, err := w.lastApplied(ctx)
	if err != nil {
		return "", err
	}
	b := &statebundle.Bundle{State: state}
	if b.Module, err = statebundle.Describe(in, code, at); err != nil {
		return "", err
	}
	b.Module.Paused = w.order.Paused
	b.Module.Unsettled = r.Plan != nil || r.Applied == nil || r.Applied.Inputs == "" || w.order.Inputs != nil && r.Applied.Inputs != w.order.Digests.Desired
	for into, stored := range map[*[]byte]*blob.Blob{&b.Source: code.Source, &b.Modules: code.Modules, &b.Module.Lock: code.Lock, &b.Made: r.Files} {
		if *into, err = blob.Read(ctx, w.opts.Store, stored); err != nil {
			return "", err
		}
	}
	content, err := b.Encode()
	if err != nil {
		return "", err
	}
	if len(content) > statesecrets.MaxState {
		return "", fmt.Errorf("with its module, the state is over %d MiB: export the state alone, and take the module from its source", statesecrets.MaxState>>20)
	}
	return "The bundle is in Secret " + a.Spec.SecretName + ".", w.opts.Transfer.Write(ctx, *a, content)
}

// lastApplied returns the inputs and the code of the last apply, or before any the
// present ones, and where the state is.
func (w *work) lastApplied(ctx context.Context) (*run.Inputs, *run.Code, run.Location, error) {
	r, present, at := w.order.Record, w.order.Inputs, w.order.Record.State.Location
	if w.found != nil {
		at = w.found.Location
	}
	switch {
	case r.Snapshot != nil:
	case present == nil:
		return nil, nil, at, w.noInputs()
	case r.Code != nil && r.Code.Address == present.CodeAddress():
		return present, r.Code, at, nil
	case present.Source == nil:
		return present, &run.Code{}, at, nil
	default:
		return nil, nil, at, errors.New("this Workspace has not planned its module yet, so the store does not have it: resume it until it has a plan, or export the state alone")
	}

	in, err := blob.ReadJSON[*run.Inputs](ctx, w.opts.Store, r.Snapshot.Inputs)
	if err != nil {
		return nil, nil, at, err
	}
	if present == nil || present.Config.ID() != in.Config.ID() {
		at.Backend = "" // The last apply's settings may no longer lead there.
		return in, &r.Snapshot.Code, at, nil
	}
	// Keys may have been rotated, and the state moved, since.
	c, now := &in.Config, &present.Config
	c.Credentials = now.Credentials
	if at.Backend != "" {
		c.BackendType, c.BackendConfig, c.BackendFile = now.BackendType, now.BackendConfig, now.BackendFile
		in.Init, in.Workspace = present.Init, present.Workspace
	}
	return in, &r.Snapshot.Code, at, nil
}

// noInputs says why the Workspace has none.
func (w *work) noInputs() error {
	return errors.New(cmp.Or(w.order.Blocked, w.order.Waiting, "the Workspace is being deleted"))
}
