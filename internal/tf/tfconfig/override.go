package tfconfig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/provideriac/provider-iac/internal/tf/constraint"
)

// A ProviderOverride replaces an entry of required_providers. An empty Source or Version keeps the module's own.
type ProviderOverride struct{ Name, Source, Version string }

// Override renders an HCL override file for the root module. It sets an empty backend block
// of the given type, unless that is empty, and the given provider requirements.
func (c *Config) Override(backendType string, providers []ProviderOverride) ([]byte, error) {
	// An override replaces a whole entry, so the parts that do not change have to be repeated.
	merged := map[string]requirement{}
	for _, p := range providers {
		if err := p.check(); err != nil {
			return nil, err
		}
		r, ok := merged[p.Name]
		if !ok {
			r = c.required[p.Name]
		}
		r.source, r.version = cmp.Or(p.Source, r.source), cmp.Or(p.Version, r.version)
		merged[p.Name] = r
	}
	file := []byte("terraform {\n")
	if backendType != "" {
		file = fmt.Appendf(file, "backend %s {}\n", quote(backendType))
	}
	if len(merged) > 0 {
		file = append(file, "required_providers {\n"...)
		for _, name := range slices.Sorted(maps.Keys(merged)) {
			file = fmt.Appendf(file, "%s = {\n%s}\n", name, merged[name].attributes())
		}
		file = append(file, "}\n"...)
	}
	return hclwrite.Format(append(file, "}\n"...)), nil
}

// check spares the user an error from the engine about a file that they did not write.
func (p ProviderOverride) check() error {
	if !hclsyntax.ValidIdentifier(p.Name) {
		return fmt.Errorf("%q is not a provider's local name: use the name in required_providers, such as aws", p.Name)
	}
	if p.Source != "" {
		if _, err := tfaddr.ParseProviderSource(p.Source); err != nil {
			return fmt.Errorf("provider %q has the invalid source %q: write [host/]namespace/type", p.Name, p.Source)
		}
	}
	if _, err := constraint.Parse(p.Version); err != nil {
		return fmt.Errorf("cannot set the version of provider %q: %w", p.Name, err)
	}
	return nil
}

func (r requirement) attributes() string {
	var text string
	if r.source != "" {
		text += "source = " + quote(r.source) + "\n"
	}
	if r.version != "" {
		text += "version = " + quote(r.version) + "\n"
	}
	if len(r.aliases) > 0 {
		text += "configuration_aliases = [" + strings.Join(r.aliases, ", ") + "]\n"
	}
	return text
}
