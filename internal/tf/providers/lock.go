package providers

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

const lockName = ".terraform.lock.hcl"

// hashPattern matches a scheme and a value in hex or base64. Such a hash needs no escaping.
var hashPattern = regexp.MustCompile(`^[a-z0-9]+:[A-Za-z0-9+/=_-]+$`)

// An entry is one provider in a lock file.
type entry struct {
	version     *version.Version
	constraints string
	hashes      []string
}

// A lock maps provider addresses to their entries.
type lock map[string]entry

func parseLock(name string, data []byte) (lock, error) {
	body, err := tfconfig.ParseHCL(name, data)
	if err != nil {
		return nil, err
	}
	l := lock{}
	for _, block := range body.Blocks {
		if block.Type != "provider" || len(block.Labels) != 1 {
			continue
		}
		at := fmt.Sprintf("%s:%d", name, block.TypeRange.Start.Line)
		provider, err := tfaddr.ParseProviderSource(block.Labels[0])
		if err != nil || !provider.HasKnownNamespace() {
			return nil, fmt.Errorf("%s: %q is not a provider's address: let init write the file again", at, block.Labels[0])
		}
		if _, repeated := l[provider.String()]; repeated {
			return nil, fmt.Errorf("%s: provider %s is locked twice: remove one entry", at, provider)
		}
		e, ok := parseEntry(block.Body.Attributes)
		if !ok {
			return nil, fmt.Errorf("%s: provider %s needs an exact version and a list of checksums: let init write the file again", at, provider)
		}
		l[provider.String()] = e
	}
	return l, nil
}

func parseEntry(attributes hclsyntax.Attributes) (entry, bool) {
	text := func(name string) string {
		if a, ok := attributes[name]; ok {
			return plainString(a.Expr)
		}
		return ""
	}
	v, err := version.NewSemver(text("version"))
	if err != nil || v.String() != v.Original() {
		return entry{}, false
	}
	e := entry{version: v, constraints: text("constraints")}
	hashes, ok := attributes["hashes"]
	if !ok {
		return e, true
	}
	items, diags := hcl.ExprList(hashes.Expr)
	for _, item := range items {
		hash := plainString(item)
		if !hashPattern.MatchString(hash) {
			return entry{}, false
		}
		e.hashes = append(e.hashes, hash)
	}
	return e, !diags.HasErrors()
}

// plainString returns the value of a string literal, and "" for any other expression. It evaluates
// nothing else, because a tenant may have written the lock file.
func plainString(expr hcl.Expression) string {
	template, ok := expr.(*hclsyntax.TemplateExpr)
	if !ok || !template.IsStringLiteral() {
		return ""
	}
	value, diags := template.Value(nil)
	if diags.HasErrors() {
		return ""
	}
	return value.AsString()
}

// render writes the lock file as the engines format it. Every value has been validated, so Go's
// quoting is also valid HCL.
func (l lock) render() []byte {
	file := []byte("# Provider versions and checksums, kept by provider-iac.\n")
	for _, address := range slices.Sorted(maps.Keys(l)) {
		e := l[address]
		file = fmt.Appendf(file, "\nprovider %q {\n", address)
		if e.constraints == "" {
			file = fmt.Appendf(file, "  version = %q\n", e.version)
		} else {
			file = fmt.Appendf(file, "  version     = %q\n  constraints = %q\n", e.version, e.constraints)
		}
		file = append(file, "  hashes = [\n"...)
		for _, hash := range slices.Compact(slices.Sorted(slices.Values(e.hashes))) {
			file = fmt.Appendf(file, "    %q,\n", hash)
		}
		file = append(file, "  ]\n}\n"...)
	}
	return file
}
