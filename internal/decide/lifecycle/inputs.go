package lifecycle

import (
	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// Authorize checks inputs against a tenant's grants, and sets Grants, GrantWithdrawn and
// ConfigMismatch. It returns an error if the inputs themselves are not allowed.
func (f *Facts) Authorize(in *run.Inputs, access policy.StateAccess) error {
	grants, err := access.Grants.Check(in)
	f.Grants = grants
	if f.usesAppliedCode() {
		return nil
	}
	if err != nil {
		return err
	}
	if code := f.Record.Code; code != nil {
		f.GrantWithdrawn = ObstacleOf(policy.CheckRequirements(grants, code.Requirements))
	}
	f.ConfigMismatch = ObstacleOf(access.CheckConfig(f.Record, &in.Config, grants))
	return nil
}

// CheckEngine refuses inputs that name no engine, if the default engine is not the one that the
// state was applied with.
func CheckEngine(r *record.Record, in *run.Inputs) error {
	if last := r.State.Engine; last != "" && last != string(in.Engine.Name) && !r.Empty() {
		return run.Blockedf(reason.EngineChanged, "The state was last applied with %s, and with no engine named the Workspace would now use %s. Set engine.name to the one you mean.", last, in.Engine.Name)
	}
	return nil
}

// CanDoWithoutArtifact reports whether a Workspace whose Flux source has no artifact can go on
// with the code that it last fetched. That way neither a suspended source nor a restart of
// source-controller takes Ready away.
func CanDoWithoutArtifact(r *record.Record, in *run.Inputs) bool {
	return r.Code != nil && r.Code.Address == in.CodeAddress() && (r.Failure == nil || !r.Failure.NewCode)
}
