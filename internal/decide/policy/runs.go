package policy

import (
	"slices"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// A destroy uses the code of the last apply, and needs no grant for what that apply loaded. A
// Workspace can therefore still be deleted after its grant has been withdrawn.

// RunAllowsTenantCode reports whether a run may load code of the tenant's own.
func RunAllowsTenantCode(req *run.BaseRequest) bool {
	if req.UsesAppliedCode {
		return req.Code.TenantCodeAllowed
	}
	return AllowsTenantCode(req.Grants)
}

// CheckRunRequirements refuses a run unless its grants cover what it has loaded.
func CheckRunRequirements(req *run.BaseRequest, loaded run.Requirements) error {
	// The state or the config can have brought in more since the last apply.
	if req.UsesAppliedCode && len(notAmong(loaded.TenantCode, req.Code.Requirements.TenantCode)) == 0 &&
		len(notAmong(loaded.StateOnlyProviders, appliedProviders(req))) == 0 {
		return nil
	}
	return CheckRequirements(req.Grants, loaded)
}

// CheckProviders refuses the providers, by full address, that a run has no grant for.
func CheckProviders(req *run.BaseRequest, addresses []string) error {
	if req.UsesAppliedCode {
		addresses = notAmong(addresses, appliedProviders(req))
	}
	if len(addresses) == 0 {
		return nil
	}
	return CheckRequirements(req.Grants, run.Requirements{Providers: addresses})
}

func appliedProviders(req *run.BaseRequest) []string {
	return slices.Concat(req.Code.Requirements.Providers, req.Code.Requirements.StateOnlyProviders)
}

// notAmong returns the items that known lacks.
func notAmong(items, known []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return slices.Contains(known, item) })
}
