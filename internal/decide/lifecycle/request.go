package lifecycle

import (
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// Kind returns the kind of run that carries out the step.
func (s *Step) Kind() run.Kind {
	switch {
	case s.Verb == Plan:
		return run.KindPlan
	case s.Verb == Apply:
		return run.KindApply
	case s.Action.Spec.Type == v1beta1.ActionForceUnlock:
		return run.KindUnlock
	case s.Action.Spec.Type == v1beta1.ActionExportState:
		return run.KindPull
	}
	return run.KindPush
}

// RunRequest returns what to ask of the runner for a plan or an apply, and the
// part of it that state actions share.
func (o *Order) RunRequest() run.Request {
	r := o.Record
	req := run.Request{
		Kind:                o.Kind(),
		Destroy:             o.Destroy,
		Inputs:              *o.Inputs,
		Tenant:              r.Key.Tenant,
		Grants:              o.Grants,
		UsesAppliedCode:     o.Deleting && !o.PresentCode,
		Folder:              r.Key.ID(),
		RecordID:            run.Digest(r.Salt),
		Epoch:               r.Epoch,
		Summary:             r.State.Summary,
		Code:                o.storedCode(),
		KeepCode:            !o.Inputs.FollowsSource(),
		State:               r.Content(r.State.Current),
		Files:               r.Files,
		Journal:             r.Journal,
		PossibleLockHolders: r.PossibleLockHolders,
		Unpushed:            r.Content(r.State.Unpushed),
	}
	if r.Snapshot != nil {
		req.AppliedInputs = r.Snapshot.Inputs
	}
	if o.Foreign != "" {
		req.Files = nil
		if c := &o.Inputs.Config; c.Job != nil && !c.Shared {
			// The pod may be the tenant's. An import is still held against the record's summary.
			req.State, req.Journal, req.Unpushed, req.Summary = nil, nil, nil, run.StateSummary{}
		}
	}
	if req.UsesAppliedCode {
		req.Code = &r.Snapshot.Code
	}
	switch {
	case o.Verb == Apply:
		req.Apply, req.Code, req.KeepCode = &r.Plan.Saved, r.Code, true
		return req
	case o.Verb == Act:
		req.KeepCode = true
		return req
	case o.Trigger == TriggerRefresh:
		req.Code, req.KeepCode = r.Code, true
	case req.UsesAppliedCode:
		req.KeepCode = true
	}

	req.Plan.Quiet = o.Quiet
	if o.Quiet {
		// Other plans ask the source themselves: a push often comes with an edit.
		req.Revision = o.Revision
		req.Plan.OnlyIfChanged = o.Trigger == TriggerSource
	}
	if !o.Destroy && r.Journal == nil && r.Applied != nil && r.Applied.Inputs == o.Digests.Desired {
		req.Plan.AppliedCode = r.Applied.Code
	}
	req.Plan.Upgrade = o.Inputs.Init.Upgrade && (o.Trigger == TriggerInputs || o.Trigger == TriggerRequest) && !o.Destroy
	if a := o.Action; a != nil {
		req.Plan.Replace = a.Spec.Addresses
		req.Plan.Upgrade = req.Plan.Upgrade || a.Spec.Type == v1beta1.ActionUpgrade
	}
	return req
}

// storedCode returns what was fetched before for the present address. Failing
// that, the lock still pins the providers.
func (o *Order) storedCode() *run.Code {
	r, address := o.Record, o.Inputs.CodeAddress()
	if r.Snapshot != nil && r.Snapshot.Code.Address == address && (r.Code == nil || r.Code.Address != address) {
		return &r.Snapshot.Code
	}
	return r.Code
}

// PreviewRequest returns what to ask of the runner for a preview. It holds nothing
// that would have the run release a lock or push a state.
func (o *Order) PreviewRequest(p *run.Preview) run.Request {
	req := o.RunRequest()
	req.Kind, req.Preview, req.Plan = run.KindPreview, p, run.PlanRequest{}
	req.KeepCode, req.PossibleLockHolders, req.Unpushed = false, nil, nil
	return req
}
