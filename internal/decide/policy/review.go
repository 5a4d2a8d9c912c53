package policy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// Review says which grants let a tenant run a root module, or why none does.
func Review(t Tenant, policies []v1beta1.ModulePolicy, spec *v1beta1.ModuleReviewSpec) v1beta1.ModuleReviewStatus {
	t.Scope = cmp.Or(spec.WorkspaceScope, v1beta1.ScopeNamespaced)
	in := &run.Inputs{
		Entrypoint: path.Clean(strings.TrimLeft(spec.Entrypoint, "/")),
		// The config's runner mode is not known. A Job is assumed, since no grant forbids Jobs.
		Config: run.Config{Name: spec.SharedConfig, Shared: spec.SharedConfig != "", Job: &run.Job{}},
	}
	var root *address.Address
	if module := strings.TrimSpace(spec.Module); module != "" {
		source, err := address.Parse(module, spec.ModuleVersion)
		if err != nil {
			return v1beta1.ModuleReviewStatus{Message: "The module's address cannot be used: " + err.Error()}
		}
		in.Source = &source
		root = new(in.RootAddress())
	}
	grants, err := For(t, policies).Check(in)
	if err != nil {
		return v1beta1.ModuleReviewStatus{Message: err.Error()}
	}
	status := v1beta1.ModuleReviewStatus{Allowed: true}
	for _, g := range grants.Root {
		status.Grants = append(status.Grants, g.Name)
	}
	status.Message = capital(describe(root)) + " is allowed " + where(t.Name) + " by " + run.Names(status.Grants) + "."
	if !slices.ContainsFunc(grants.Root, func(g run.Grant) bool { return !g.RequireJob }) {
		status.Message += " Its config needs runner.mode: Job."
	}
	return status
}
