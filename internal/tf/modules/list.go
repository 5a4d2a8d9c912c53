package modules

import (
	"regexp"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

var relativePath = regexp.MustCompile(`^\.\.?[/\\]`)

// List returns every remote module that Install or the engine has installed, sorted by key. The
// addresses hold no credentials. A registry module's address has the exact version as its Ref, and has
// no host if it is in the engine's default registry.
func List(tree, root string, tofu bool) ([]run.NestedModule, error) {
	r, err := tfconfig.OpenRoot(tree, root, tofu)
	if err != nil {
		return nil, err
	}
	records, err := r.Installed()
	if err != nil {
		return nil, err
	}
	var modules []run.NestedModule
	for _, record := range records {
		if record.Key == "" || relativePath.MatchString(record.Source) {
			continue
		}
		m := run.NestedModule{Key: record.Key}
		if a, ok := Parse(record.Source); ok {
			a = canonical(a, tofu).WithoutLogin()
			if a.Kind == address.Registry {
				a.Ref = record.Version
			}
			m.Address = &a
		}
		modules = append(modules, m)
	}
	return modules, nil
}
