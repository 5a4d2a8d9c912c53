package stateaction

import (
	"context"
	"fmt"
	"strings"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/statebundle"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// importFromSecret imports the state, or the bundle, in the action's Secret.
func (a *Action) importFromSecret(ctx context.Context) (Result, error) {
	content, err := a.Secrets.Read(ctx, *a.Order.Action)
	switch {
	case err != nil:
		return Result{}, err
	case a.Order.Action.Spec.Bundle:
		return a.importBundle(ctx, content)
	}
	return a.replace(ctx, tfconfig.Text(content))
}

// replace makes content the state. It pushes that to another backend, and leaves a built-in
// state for the supervisor to commit.
func (a *Action) replace(ctx context.Context, content []byte) (Result, error) {
	parsed, err := engine.ParseState(content)
	if err != nil {
		return Result{}, fmt.Errorf("the state was refused: %w", err)
	}
	r, spec := a.Order.Record, a.Order.Action.Spec
	incoming := &run.State{Summary: parsed.Summary, Content: blob.Of(content)}
	if v := r.Version(spec.Version); v != nil {
		incoming.Summary = v.Summary // An encrypted state does not show its resources.
	}
	if spec.Type == v1beta1.ActionImportState {
		// The import may be there to replace a damaged copy of the same content.
		incoming.Content.Rewrite = a.LeaseID
	}

	var res Result
	res.State, res.Location = incoming, r.State.Location
	res.Message = fmt.Sprintf("The state is now serial %d, with %s.", incoming.Summary.Serial, run.Resources(incoming.Summary.Resources))
	if !a.needsEngine() {
		return res, nil
	}
	req := run.PushStateRequest{BaseRequest: a.Order.BaseRequest(), Content: incoming.Content}
	pushed, err := a.Executor.PushState(ctx, req, onStateFound{a.Observer, func(found run.FoundState) error {
		res.Location = found.Location
		return lifecycle.CheckReplacement(a.Order, incoming.Summary, found)
	}})
	res.MayHoldLock = pushed.MayHoldLock
	return res, err
}

// importBundle imports a state, the files that its runs made, or both.
func (a *Action) importBundle(ctx context.Context, content []byte) (Result, error) {
	bundle, err := statebundle.Decode(content)
	if err == nil {
		err = bundle.CheckMade()
	}
	if err != nil {
		return Result{}, fmt.Errorf("the bundle was refused: %w", err)
	}
	var res Result
	if bundle.State != nil {
		res, err = a.replaceUnlessWithdrawn(ctx, bundle.State)
	} else {
		err = policy.CheckFilesImport(a.Order.Record, &a.Order.Inputs.Config)
	}
	switch {
	case err != nil || bundle.Made == nil:
	case policy.AllowsTenantCode(a.Order.Grants):
		res.Files = blob.Of(bundle.Made)
		res.Message = strings.TrimSpace(res.Message + " The files that runs made are stored.")
	default:
		// The files could take the place of a module's scripts.
		res.Message = strings.TrimSpace(res.Message + " The files that runs made count as tenant code, and are not stored: the first plan makes them again.")
	}
	return res, err
}

// replaceUnlessWithdrawn is replace, but fails if kubectl iac has given the import up meanwhile,
// which it shows by deleting the action's Secrets. Loading the module takes a while.
func (a *Action) replaceUnlessWithdrawn(ctx context.Context, state []byte) (Result, error) {
	res, err := a.replace(ctx, state)
	if err != nil || res.Location.Backend != "" {
		return res, err
	}
	if _, err := a.Secrets.Read(ctx, *a.Order.Action); err != nil {
		return res, fmt.Errorf("the import was withdrawn: %w", err)
	}
	return res, nil
}
