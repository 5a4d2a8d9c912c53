package policy

import (
	"slices"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// CheckPreview returns what a pull request's code may load under the config of some
// inputs. live are the Workspace's own, which differ if a config is swapped in.
//
// A preview reads the state. So a config that may run anything does not open the
// state of another: that takes a grant for the other, or one that says allowPreviews.
func (s Set) CheckPreview(in, live *run.Inputs) (run.Grants, error) {
	grants, err := s.Check(in)
	if err != nil {
		return grants, err
	}
	own, _ := s.Check(live)
	open := slices.ContainsFunc(own.Root, previews)
	grants.Root = slices.DeleteFunc(grants.Root, func(g run.Grant) bool {
		return !previews(g) || !open && (!g.Previews || !in.Config.Shared)
	})
	if len(grants.Root) > 0 {
		return grants, nil
	}
	config := &in.Config
	if !config.Shared {
		config = &live.Config
	}
	return run.Grants{Tenant: s.tenant}, run.Refusedf(reason.PreviewNotAllowed,
		"Previews are not allowed for this Workspace %s, since a pull request's code would run with the credentials of %s %s. Set spec.allowPreviews in %s and covers the Workspace's module and that config.",
		where(s.tenant), config.Kind, config.Name, somePolicy(s.tenant))
}

func previews(g run.Grant) bool { return g.Previews || g.TenantCode }

// SameRepository reports whether two git addresses lead to one repository, however
// each is spelled.
func SameRepository(a, b address.Address) bool {
	a.Subdir, b.Subdir = "", ""
	x, y := newTarget(&a), newTarget(&b)
	return x != nil && y != nil && a.Kind == address.Git && b.Kind == address.Git && x.place == y.place
}
