package proxy

import (
	"context"
	"errors"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/provideriac/provider-iac/internal/tf/journal"
)

// Fields of ApplyResourceChange, which are the same in both protocols.
const (
	requestType, requestPrior, requestPlanned = 1, 2, 3

	replyState, replyPrivate, replyDiagnostics, replyIdentity = 1, 2, 3, 5

	identityData       = 1
	diagnosticSeverity = 1
	severityWarning    = 2
)

// A Witness is told what passes between the engine and its providers during an apply.
type Witness struct {
	// Begin is called before a change goes to its provider, as journal.Writer describes.
	Begin func(context.Context, journal.Call) (finish func(*journal.Reply), err error)

	// Hide is given the sensitive values of a data source or an ephemeral resource before the engine is.
	Hide func(secrets ...string)
}

// SetWitness sets the Witness of all later calls.
func (s *Session) SetWitness(w Witness) { s.witness.Store(&w) }

// A heldCall is a call whose reply is shown to a function before the engine gets it.
type heldCall struct {
	*recordedCall

	inspect func(reply []byte)
}

func (h *heldCall) SendMsg(message any) error {
	if f, ok := message.(*frame); ok {
		h.inspect(bytesOf(f))
	}
	return h.ServerStream.SendMsg(message)
}

// serveChange forwards a call that changes a resource, once the journal has it.
func (c *connection) serveChange(name string, m method, stream grpc.ServerStream, w *Witness) error {
	call, err := recordCall(stream)
	if err != nil {
		return err
	}
	t, change, err := c.readChange(stream.Context(), call.request)
	if err != nil {
		return status.Errorf(codes.Internal, "the change was not started, because the accelerator cannot record it: %v", err)
	}
	finish, err := w.Begin(stream.Context(), change)
	if err != nil {
		return status.Error(codes.Aborted, err.Error())
	}
	replied := false
	err = c.forward(name, m, &heldCall{recordedCall: call, inspect: func(reply []byte) {
		if !replied {
			replied = true
			finish(t.readReply(reply))
		}
	}})
	if !replied {
		finish(nil)
	}
	return err
}

func (c *connection) readChange(ctx context.Context, request []byte) (*resourceType, journal.Call, error) {
	change := journal.Call{Provider: c.endpoint.Address, Type: string(valueOf(request, requestType))}
	t, err := c.typeOf(ctx, typeKey{fieldResources, change.Type})
	if err != nil {
		return nil, change, err
	}
	var priorErr, plannedErr error
	change.Prior, priorErr = t.decode(valueOf(request, requestPrior))
	change.Planned, plannedErr = t.decode(valueOf(request, requestPlanned))
	if err := errors.Join(priorErr, plannedErr); err != nil {
		return nil, change, err
	}
	change.Sensitive = t.sensitivePaths(change.Planned, nil)
	return t, change, nil
}

// readReply returns nil if the object in a reply does not fit its schema. The engine cannot save
// such an object either.
func (t *resourceType) readReply(reply []byte) *journal.Reply {
	state, err := t.decode(valueOf(reply, replyState))
	if err != nil {
		return nil
	}
	r := &journal.Reply{State: state, Type: t.valueType, SchemaVersion: t.version, Private: valueOf(reply, replyPrivate)}
	r.Failed = slices.ContainsFunc(repeated(reply, replyDiagnostics), func(d []byte) bool { return numberOf(d, diagnosticSeverity) != severityWarning })
	if !state.IsWhollyKnown() {
		r.State, r.Failed = cty.UnknownAsNull(state), true
	}
	r.Sensitive = t.sensitivePaths(r.State, nil)
	if t.identity == nil {
		return r
	}
	// An object can do without its identity, which the next refresh reads again.
	if identity, err := t.identity.decode(valueOf(valueOf(reply, replyIdentity), identityData)); err == nil && !identity.IsNull() {
		r.Identity, _ = ctyjson.Marshal(identity, t.identity.valueType)
		r.IdentityVersion = t.identityVersion
	}
	return r
}

// serveRead forwards a call that reads a data source or opens an ephemeral resource, and has the
// secrets in its result hidden.
func (c *connection) serveRead(name string, m method, stream grpc.ServerStream, w *Witness) error {
	call, err := recordCall(stream)
	if err != nil {
		return err
	}
	return c.forward(name, m, &heldCall{recordedCall: call, inspect: func(reply []byte) {
		t, err := c.typeOf(stream.Context(), typeKey{m.schemas, string(valueOf(call.request, requestType))})
		if err != nil {
			return // The engine reports a type or a result that is not in the schema.
		}
		if result, err := t.decode(valueOf(reply, m.result)); err == nil {
			result = cty.UnknownAsNull(result)
			w.Hide(journal.SensitiveStrings(result, t.sensitivePaths(result, nil))...)
		}
	}})
}
