package tfconfig

import (
	"slices"
	"strings"

	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/tf/constraint"
)

// Providers maps the full address of each provider that the tree needs to all the constraints
// on it, in the engines' normal form. The built-in provider is left out.
func (t *Tree) Providers() map[string]string {
	all := map[string][]string{}
	for _, c := range t.modules {
		for name, versions := range c.providerNames(t.source.tofu) {
			if address, ok := providerAddress(name, c.required[name].source, t.source.tofu); ok {
				all[address] = append(all[address], versions...)
			}
		}
	}
	providers := make(map[string]string, len(all))
	for address, versions := range all {
		slices.Sort(versions)
		joined := strings.Join(versions, ", ")
		if set, err := constraint.Parse(joined); err == nil { // An invalid constraint is reported when the provider is installed.
			joined = set.String()
		}
		providers[address] = joined
	}
	return providers
}

// providerNames maps each local name in use to its constraints, some of which may be empty.
// Merely passing a provider to a module does not count, because neither engine installs it for that.
func (c *Config) providerNames(tofu bool) map[string][]string {
	names := map[string][]string{}
	use := func(name, version string) { names[name] = append(names[name], version) }
	for name, r := range c.required {
		use(name, r.version)
	}
	for key, version := range c.providers {
		use(key.name, version)
	}
	for _, name := range c.resources {
		use(name, "")
	}
	for _, i := range c.imports {
		// Terraform takes an import's provider from its resource, if that is declared. OpenTofu also
		// requires the provider that the resource's type implies.
		if _, declared := c.resources[i.target]; tofu || !declared && !i.inModule {
			use(i.provider, "")
		}
	}
	return names
}

// providerAddress returns a provider's full address. It returns false for the built-in provider, and
// for an address that the engine will refuse.
func providerAddress(name, source string, tofu bool) (string, bool) {
	if source == "" {
		if name == "terraform" {
			return "", false
		}
		source = name
	}
	if !strings.Contains(source, "/") {
		source = "hashicorp/" + source
	}
	if tofu && strings.Count(source, "/") == 1 { // The parser below assumes Terraform's registry.
		source = address.OpenTofuRegistry + "/" + source
	}
	provider, err := tfaddr.ParseProviderSource(source)
	if err != nil || provider.IsBuiltIn() {
		return "", false
	}
	return provider.String(), true
}

// ProviderAddress returns the full address of the provider with that local name. source, if not empty,
// overrides the module's source. The result is empty if the engine will refuse the address.
func (c *Config) ProviderAddress(name, source string, tofu bool) string {
	if source == "" {
		source = c.ProviderSources[name]
	}
	address, _ := providerAddress(name, source, tofu)
	return address
}
