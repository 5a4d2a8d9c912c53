package runner

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/provideriac/provider-iac/internal/decide/policy"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// checkLoads holds what the folder's code brings with it against the grants. It
// comes before any provider is installed or started.
func (e *execution) checkLoads() error {
	loads := e.holds.code.Requirements
	if e.req.UsesAppliedCode {
		// A state or a config can have brought more since the last apply.
		applied := e.req.Code.Requirements
		if among(loads.TenantCode, applied.TenantCode) && among(loads.StateOnlyProviders, slices.Concat(applied.Providers, applied.StateOnlyProviders)) {
			return nil
		}
	}
	return policy.CheckRequirements(e.req.Grants, loads)
}

func among(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

// trusted reports whether the tenant may run code of its own. A destroy goes by
// the last apply.
func (e *execution) trusted() bool {
	if e.req.UsesAppliedCode {
		return e.req.Code.TenantCodeAllowed
	}
	return policy.AllowsTenantCode(e.req.Grants)
}

// noteRoot notes what the source's address has come to.
func (e *execution) noteRoot() {
	if e.in.Source == nil {
		return
	}
	h, root := e.holds, e.in.Source.WithoutLogin()
	if root.Subdir = h.root; h.root == "." {
		root.Subdir = ""
	}
	if root.Kind == address.Registry || root.Kind == address.HTTP && root.Archive == "" {
		// The server adds folders of its own, which no pattern names.
		root.Subdir = e.in.RootAddress().Subdir
	}
	if root.Kind == address.Registry {
		root.Ref = h.code.Revision
	}
	if a := e.in.Artifact; a != nil && a.Range != "" {
		root.Ref = run.TagRef(root.Kind, h.code.Revision)
	}
	h.code.Requirements.Root = &root
}

// noteShadows notes the tenant's credential files that would take the place of a
// file of the module's, such as a script.
func (e *execution) noteShadows() {
	for _, f := range e.in.Config.Credentials {
		if _, err := os.Lstat(filepath.Join(e.rootDir(), f.Name)); err == nil && f.ForModule() && !e.in.Config.Shared {
			e.noteTenantCode("a credential in the place of the module's " + f.Name)
		}
	}
}

// noteSources notes the providers whose source the tenant has changed from that in
// the module's own configuration.
func (e *execution) noteSources(own *tfconfig.Config) {
	laid, changed := e.holds.config, map[string]bool{}
	for _, p := range e.in.Providers {
		changed[p.Name] = laid.ProviderAddress(p.Name, p.Source, e.tofu()) != laid.ProviderAddress(p.Name, "", e.tofu())
	}
	for name := range laid.ProviderSources {
		if !e.in.Config.Shared && laid.ProviderAddress(name, "", e.tofu()) != own.ProviderAddress(name, "", e.tofu()) {
			changed[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if changed[name] {
			e.noteTenantCode("a changed source for provider " + name)
		}
	}
}

func (e *execution) noteTenantCode(what string) {
	loads := &e.holds.code.Requirements
	loads.TenantCode = append(loads.TenantCode, what)
}

// noteProviders notes those of the code, and those that only the state needs. The
// latter count as declared if an earlier version of the code declared them.
func (e *execution) noteProviders(leftover []string) {
	loads := &e.holds.code.Requirements
	loads.Providers, loads.StateOnlyProviders = slices.Sorted(maps.Keys(e.holds.providers)), nil
	for _, address := range slices.Sorted(slices.Values(leftover)) {
		if e.req.Code != nil && slices.ContainsFunc(e.req.Code.Requirements.Providers, func(a string) bool { return inTofuRegistry(a) == inTofuRegistry(address) }) {
			loads.Providers = append(loads.Providers, address)
		} else {
			loads.StateOnlyProviders = append(loads.StateOnlyProviders, address)
		}
	}
}
