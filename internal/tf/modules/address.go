package modules

import (
	"errors"
	"strings"

	goversion "github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

var (
	errNotVersioned = errors.New("version applies only to registry modules: remove it, and name any version in the address, as in ?ref=v1.2.0")
	errConstraint   = errors.New(`its version is not a constraint: write it like "1.2.3", "~> 1.2" or ">= 1.0, < 2.0"`)
)

// Parse reads the source of a module call as a remote address. It fails if the engines would disagree on whether the address is a
// registry module, because only a registry module may have a version.
func Parse(text string) (address.Address, bool) {
	a, err := address.Parse(text, "")
	_, notRegistry := tfaddr.ParseModuleSource(text)
	return a, err == nil && (a.Kind == address.Registry) == (notRegistry == nil)
}

func setVersion(a *address.Address, constraint string) error {
	constraint = strings.TrimSpace(constraint)
	if constraint == "" {
		return nil
	}
	if a.Kind != address.Registry {
		return errNotVersioned
	}
	if _, err := goversion.NewConstraint(constraint); err != nil {
		return errConstraint
	}
	a.Ref = constraint
	return nil
}

// canonical removes the host of the engine's default registry. The engine's get command writes that
// host into modules.json even if the call did not name it.
func canonical(a address.Address, tofu bool) address.Address {
	if a.Kind == address.Registry {
		a.Location = strings.TrimPrefix(a.Location, address.DefaultRegistry(tofu)+"/")
	}
	return a
}

// satisfies reports whether an installed module is still what a call asks for.
func satisfies(old tfconfig.Installed, want address.Address, tofu bool) bool {
	have, ok := Parse(old.Source)
	if ok && have.Kind == address.Registry {
		have.Ref = want.Ref
		ok = fits(old.Version, want.Ref)
	}
	return ok && canonical(have, tofu) == canonical(want, tofu)
}

func fits(version, constraint string) bool {
	v, err := goversion.NewVersion(version)
	if err != nil || constraint == "" {
		return err == nil
	}
	allowed, err := goversion.NewConstraint(constraint)
	return err == nil && allowed.Check(v)
}
