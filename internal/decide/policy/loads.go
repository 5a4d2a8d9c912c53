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

// RequireTenantCode refuses what, as in "importing a state under a shared config",
// unless tenant code is allowed.
func RequireTenantCode(g run.Grants, what string) error {
	if AllowsTenantCode(g) {
		return nil
	}
	return run.Refusedf(reason.TenantCodeNotAllowed, "%s counts as tenant code, which is not allowed for this Workspace %s. Set spec.allowTenantCode in %s and covers the Workspace's module and config.",
		capital(what), where(g.Tenant), somePolicy(g.Tenant))
}

// CheckRoot refuses a root module that no grant covers. Its Subdir includes the
// entrypoint. Unless anyCommit, a commit must be on one of the repository's own
// branches or tags, which only the fetcher can tell.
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

// CheckRequirements refuses loads unless one grant covers their root, providers and tenant
// code together, and some grant each nested module.
func CheckRequirements(g run.Grants, l run.Requirements) error {
	if err := checkOwnLoads(g, l); err != nil {
		return err
	}
	byKey := func(a, b run.NestedModule) int { return strings.Compare(a.Key, b.Key) }
	for _, m := range slices.SortedStableFunc(slices.Values(l.Modules), byKey) {
		if _, err := CheckNested(g, m); err != nil {
			return err
		}
	}
	return nil
}

func checkOwnLoads(grants run.Grants, l run.Requirements) error {
	t := newTarget(l.Root)
	var nearest shortfall
	for _, g := range grants.Root {
		if l.Root != nil && !t.nearest(g).allows() {
			continue
		}
		gaps := loadGaps(g, l)
		if len(gaps) == 0 {
			return nil
		}
		nearest.consider(g, gaps)
	}
	switch {
	case nearest.gaps != nil:
		return nearest.refusal(grants.Tenant, l.Root, grants.Root)
	case l.Root == nil:
		return RequireTenantCode(grants, "an inline module")
	}
	return moduleRefusal(grants.Tenant, describe(l.Root), l.Root, grants.Root)
}

func loadGaps(g run.Grant, l run.Requirements) []gap {
	var gaps []gap
	if g.Providers != nil {
		if addresses := uncoveredProviders(g.Providers, slices.Concat(l.Providers, l.StateOnlyProviders)); len(addresses) > 0 {
			gaps = append(gaps, providerGap(addresses))
		}
	} else if len(l.StateOnlyProviders) > 0 && !g.TenantCode {
		gaps = append(gaps, strayGap(sorted(l.StateOnlyProviders)))
	}
	if len(l.TenantCode) > 0 && !g.TenantCode {
		gaps = append(gaps, codeGap(sorted(l.TenantCode)))
	}
	return gaps
}
