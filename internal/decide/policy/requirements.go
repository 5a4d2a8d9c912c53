package policy

import (
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// AllowsTenantCode reports whether a grant that covers the root allows tenant code.
func AllowsTenantCode(g run.Grants) bool {
	return slices.ContainsFunc(g.Root, func(g run.Grant) bool { return g.TenantCode })
}

// RequireTenantCode returns a refusal unless tenant code is allowed. what names the act that needs
// it, as in "importing a state under a shared config".
func RequireTenantCode(g run.Grants, what string) error {
	if AllowsTenantCode(g) {
		return nil
	}
	return run.Refusedf(reason.TenantCodeNotAllowed, "%s counts as tenant code, which is not allowed for this Workspace %s. Set spec.allowTenantCode in %s and covers the Workspace's module and config.",
		capital(what), where(g.Tenant), somePolicy(g.Tenant))
}

// CheckRoot refuses a root module that no grant covers. The address's Subdir must include the
// entrypoint. If anyCommit is false, the caller must also check that a commit is on one of the
// repository's own branches or tags, which needs a fetch.
func CheckRoot(g run.Grants, a address.Address) (anyCommit bool, err error) {
	return checkModule(g.Tenant, describe(&a), &a, g.Root)
}

// CheckNested is CheckRoot for a module that the code calls.
func CheckNested(g run.Grants, m run.NestedModule) (anyCommit bool, err error) {
	subject := "the nested module " + m.Key
	if m.Address != nil {
		subject += " (" + name(m.Address) + ")"
	}
	return checkModule(g.Tenant, subject, m.Address, g.Nested)
}

func checkModule(tenant, subject string, a *address.Address, grants []run.Grant) (anyCommit bool, err error) {
	m := newTarget(a).nearest(grants...)
	if !m.allows() {
		return false, moduleRefusal(tenant, subject, a, grants)
	}
	return m.fit == fitsAnyCommit, nil
}

// CheckRequirements checks what a run found in the code. One grant must cover the root module, the
// providers and the tenant code together. Each nested module may be covered by any grant.
func CheckRequirements(g run.Grants, req run.Requirements) error {
	if err := checkRootRequirements(g, req); err != nil {
		return err
	}
	byKey := func(a, b run.NestedModule) int { return strings.Compare(a.Key, b.Key) }
	for _, m := range slices.SortedStableFunc(slices.Values(req.Modules), byKey) {
		if _, err := CheckNested(g, m); err != nil {
			return err
		}
	}
	return nil
}

func checkRootRequirements(grants run.Grants, req run.Requirements) error {
	t := newTarget(req.Root)
	var nearest nearestGrant
	for _, g := range grants.Root {
		if req.Root != nil && !t.nearest(g).allows() {
			continue
		}
		gaps := requirementGaps(g, req)
		if len(gaps) == 0 {
			return nil
		}
		nearest.consider(g, gaps)
	}
	return nearest.refusal(grants.Tenant, req.Root, grants.Root)
}

func requirementGaps(g run.Grant, req run.Requirements) []gap {
	var gaps []gap
	if g.Providers != nil {
		if addresses := uncoveredProviders(g.Providers, slices.Concat(req.Providers, req.StateOnlyProviders)); len(addresses) > 0 {
			gaps = append(gaps, providerGap(addresses))
		}
	} else if len(req.StateOnlyProviders) > 0 && !g.TenantCode {
		gaps = append(gaps, stateOnlyProviderGap(sorted(req.StateOnlyProviders)))
	}
	if len(req.TenantCode) > 0 && !g.TenantCode {
		gaps = append(gaps, codeGap(sorted(req.TenantCode)))
	}
	return gaps
}
