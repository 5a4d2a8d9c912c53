package address

import (
	"errors"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// The hosts of the public registries, which serve both modules and providers.
const (
	OpenTofuRegistry  = "registry.opentofu.org"
	TerraformRegistry = "registry.terraform.io"
)

// DefaultRegistry returns the host that an engine assumes for a module or provider address that
// names no host. tofu is true for OpenTofu, and false for Terraform.
func DefaultRegistry(tofu bool) string {
	if tofu {
		return OpenTofuRegistry
	}
	return TerraformRegistry
}

func parseRegistry(p parts) (Address, error) {
	m, err := tfaddr.ParseModuleSource(p.base)
	if err != nil {
		return Address{}, ErrUnknownForm
	}
	if p.query != "" {
		return Address{}, errors.New("a registry module takes no parameters; choose its version with moduleVersion")
	}
	location := m.Package.ForRegistryProtocol()
	if strings.Count(p.base, "/") > strings.Count(location, "/") {
		location = m.Package.Host.ForDisplay() + "/" + location
	}
	return Address{Kind: Registry, Location: location}, nil
}
