package stateaction

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/statebundle"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// importFromSecret imports the state, or the bundle, in the action's Secret.
func (a *Action) importFromSecret(ctx context.Context) (Result, error) {
	content, err := a.Secrets.Read(ctx, *a.Order.Action)
	if err == nil {
		// The store is asked first, because a state that has been pushed can no longer be refused.
		err = a.CheckRoom(ctx, blob.Of(content).Size)
	}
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
		incoming.Content.Rewrite = true
	}

	var res Result
	res.State, res.Location = incoming, r.State.Location
	res.Message = fmt.Sprintf("The state is now serial %d, with %s.", incoming.Summary.Serial, run.Resources(incoming.Summary.Resources))
	if !a.needsEngine() {
		return res, nil
	}
	if r.State.Current != 0 && a.hasSameSerial(incoming.Summary, r.State.Summary) {
		// A stored state that cannot be read is what such an import is there to repair.
		if stored, err := blob.Read(ctx, a.Blobs, r.Content(r.State.Current)); !store.IsDamage(err) {
			if err := cmp.Or(err, checkSameContent(content, stored)); err != nil {
				return Result{}, err
			}
		}
	}
	err = a.push(ctx, incoming, &res, false)
	if errors.Is(err, errSameSerial) {
		if err = a.compareWithBackend(ctx, content, &res); err == nil {
			err = a.push(ctx, incoming, &res, true)
		}
	}
	return res, err
}

// errSameSerial stops a push until the contents of the two states have been compared.
var errSameSerial = errors.New("the backend has a state of the same serial")

// push has the engine check the incoming state, and write it to another backend if there is one.
func (a *Action) push(ctx context.Context, incoming *run.State, res *Result, compared bool) error {
	var stopped bool
	req := run.PushStateRequest{BaseRequest: a.Order.BaseRequest(), Content: incoming.Content}
	pushed, err := a.Executor.PushState(ctx, req, onStateFound{a.Observer, func(found run.FoundState) error {
		res.Location = found.Location
		if stopped = !compared && found.Location.Backend != "" && a.hasSameSerial(incoming.Summary, found.State.Summary); stopped {
			return errSameSerial
		}
		return lifecycle.CheckReplacement(a.Order, incoming.Summary, found)
	}})
	res.MayHoldLock = res.MayHoldLock || pushed.MayHoldLock
	if stopped {
		return errSameSerial // The executor's error has lost its identity if it came from a Job.
	}
	return err
}

// hasSameSerial reports whether only the contents can tell if an import would lose resources.
func (a *Action) hasSameSerial(incoming, present run.StateSummary) bool {
	spec := a.Order.Action.Spec
	return spec.Type == v1beta1.ActionImportState && !spec.Force && present.Resources > 0 &&
		incoming.Lineage == present.Lineage && incoming.Serial == present.Serial
}

func (a *Action) compareWithBackend(ctx context.Context, incoming []byte, res *Result) error {
	pulled, err := a.Executor.PullState(ctx, run.PullStateRequest{BaseRequest: a.Order.BaseRequest()}, a.Observer)
	res.MayHoldLock = res.MayHoldLock || pulled.MayHoldLock
	if err != nil {
		return err
	}
	present, err := blob.Read(ctx, a.Blobs, pulled.State.Content)
	if err != nil {
		return err
	}
	return checkSameContent(incoming, present)
}

// checkSameContent refuses a state that differs from the present one although its serial is the
// same, as the engine's own state push does. Each may then know resources that the other lacks.
func checkSameContent(incoming, present []byte) error {
	var a, b struct {
		Resources json.RawMessage `json:"resources,omitempty"`
		Outputs   json.RawMessage `json:"outputs,omitempty"`
		Encrypted string          `json:"encrypted_data,omitempty"`
	}
	if err := errors.Join(json.Unmarshal(incoming, &a), json.Unmarshal(present, &b)); err != nil {
		return err
	}
	same := func(x, y json.RawMessage) bool { return len(x)+len(y) == 0 || jsonpatch.Equal(x, y) }
	if a.Encrypted == b.Encrypted && same(a.Resources, b.Resources) && same(a.Outputs, b.Outputs) {
		return nil
	}
	return run.Blockedf(reason.ImportRefused, "The Workspace's state has the same lineage and serial, but other content. Raise the serial if you edited the state, or set force to replace it.")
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
