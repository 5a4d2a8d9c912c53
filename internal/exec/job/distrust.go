package job

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/exec/runner"
	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
)

var errNonsense = run.Failedf(reason.JobFailed, "The run's pod sent something that makes no sense. Its image has to be built on the provider's, of the same release.")

// assign works out what the pod is told. One in a tenant's namespace gets nothing
// that came with another config, and none of the platform's logins.
func (e *Executor) assign(ctx context.Context, s *session) error {
	a := &assignment{Request: s.req, CLIConfig: e.CLIConfig, Proxies: sandbox.ProxyEnv(), Grace: e.Grace, AllowUnsandboxed: e.AllowUnsandboxed}
	if cached, ok := e.schemas.Get(schemaKey(&s.req)); ok {
		a.Schemas, _ = cached.(*blob.Blob)
	}
	if req := &a.Request; !req.Inputs.Config.Shared {
		a.CLIConfig = fetch.WithoutCredentials(e.CLIConfig)
		if req.Code != nil && req.Code.Address != req.Inputs.CodeAddress() {
			req.Code = &run.Code{Identity: req.Code.Identity, Lock: req.Code.Lock, Requirements: run.Requirements{Providers: req.Code.Requirements.Providers}}
		}
		applied, err := blob.ReadJSON[run.Inputs](ctx, e.Blobs, req.AppliedInputs)
		if err != nil && !errors.Is(err, blob.ErrDamaged) && !errors.Is(err, blob.ErrMissing) {
			return err
		}
		if applied.Config.ID() != req.Inputs.Config.ID() {
			req.AppliedInputs = nil
		}
	}
	s.supply = e.Local.Supply(s.req)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.req, s.assignment = a.Request, a
	return nil
}

// schemaKey keeps the schemas that a pod hands in for pods of the same owner.
func schemaKey(req *run.Request) string {
	return run.Digest([]string{req.Tenant, req.Inputs.Config.ID(), req.Inputs.Config.Job.Image})
}

// checkEvent refuses what the runner would not send at this point of this kind of run.
func checkEvent(req *run.Request, e *run.Event, applying bool) error {
	e.Waiting = nil
	switch {
	case e.Starting && (req.Kind != run.KindApply || e.Found != nil),
		!applying && (e.Journal != nil || e.Unpushed != nil),
		// Otherwise only a state that a backend would not take is pushed.
		!applying && (e.State != nil || e.Pushed) && req.Unpushed == nil,
		e.Unpushed != nil && e.Unpushed.Content == nil:
		return errNonsense
	}
	if !trimEvent(e) {
		return errNonsense
	}
	return checkBlobs(req, e)
}

// checkOutcome sees to it that a result has all that its readers count on, and says
// nothing that could count under another config.
func checkOutcome(req *run.Request, o *outcome, applying bool) error {
	res := &o.Result
	res.Skipped = res.Skipped && o.Error == nil
	if c := res.Code; c != nil {
		c.Address = req.Inputs.CodeAddress()
		c.TenantCodeAllowed = c.TenantCodeAllowed && (policy.AllowsTenantCode(req.Grants) || req.UsesAppliedCode && req.Code.TenantCodeAllowed)
	}
	whole := trimOutcome(o) && (res.Unpushed == nil || res.Unpushed.Content != nil)
	if o.Error == nil {
		switch req.Kind {
		case run.KindPlan:
			whole = whole && (res.Skipped && req.Plan.OnlyIfChanged || !res.Skipped && res.Code != nil && (res.Plan == nil || res.Plan.File != nil))
		case run.KindApply:
			whole = whole && applying
		case run.KindPull:
			whole = whole && res.State != nil
		default:
		}
	}
	if !whole || req.Kind == run.KindApply && !applying && (res.State != nil || res.Unpushed != nil) {
		return errNonsense
	}
	// A destroy needs no grant for the providers that its code is recorded with.
	if c := res.Code; c != nil && o.Error == nil {
		if err := runner.CheckProviders(req, slices.Concat(c.Requirements.Providers, c.Requirements.StateOnlyProviders)); err != nil {
			return err
		}
	}
	return checkBlobs(req, o)
}

// checkBlobs lets a pod name no stored content but what it was given, and hand in
// none under another's digest.
func checkBlobs[T any](req *run.Request, message *T) error {
	given := blobsOf(req)
	for _, b := range blobsOf(message) {
		if b.Data == nil {
			if !slices.ContainsFunc(given, func(g *blob.Blob) bool { return reflect.DeepEqual(g, b) }) {
				return errNonsense
			}
			continue
		}
		b.ID, b.Chunks, b.Size = "", 0, len(b.Data)
		if blob.Verify(b, maxContent) != nil {
			return errNonsense
		}
	}
	return nil
}

func blobsOf[T any](message *T) []*blob.Blob { return every[blob.Blob](message) }

// every finds each value of a type in a message, so that none that is added later goes unchecked.
func every[E, T any](message *T) []*E {
	var found []*E
	var walk func(v reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Pointer:
			if !v.IsNil() {
				walk(v.Elem())
			}
		case reflect.Struct:
			if e, ok := reflect.TypeAssert[*E](v.Addr()); ok {
				found = append(found, e)
				return
			}
			for field, value := range v.Fields() {
				if field.IsExported() {
					walk(value)
				}
			}
		case reflect.Slice:
			for i := 0; v.Type().Elem().Kind() != reflect.Uint8 && i < v.Len(); i++ {
				walk(v.Index(i))
			}
		default:
		}
	}
	walk(reflect.ValueOf(message))
	return found
}
