package policy

import (
	"slices"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// CheckPreview returns the grants under which a pull request's code may be planned. in holds the
// inputs of the preview, and live holds the Workspace's own inputs. They differ if the
// BranchPlanner swaps in another config.
//
// A preview reads the Workspace's state. So the right to run any code under the swapped config is
// not enough. Either the Workspace's own config must allow previews too, or the swapped config must
// be shared and its grant must set allowPreviews itself.
func (s Set) CheckPreview(in, live *run.Inputs) (run.Grants, error) {
	grants, err := s.Check(in)
	if err != nil {
		return grants, err
	}
	own, _ := s.Check(live)
	liveAllows := slices.ContainsFunc(own.Root, allowsPreviews)
	grants.Root = slices.DeleteFunc(grants.Root, func(g run.Grant) bool {
		return !allowsPreviews(g) || !liveAllows && (!g.Previews || !in.Config.Shared)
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

func allowsPreviews(g run.Grant) bool { return g.Previews || g.TenantCode }

// SameRepository reports whether two git addresses lead to the same repository, however they are
// written.
func SameRepository(a, b address.Address) bool {
	a.Subdir, b.Subdir = "", ""
	x, y := newTarget(&a), newTarget(&b)
	return x != nil && y != nil && a.Kind == address.Git && b.Kind == address.Git && x.place == y.place
}
