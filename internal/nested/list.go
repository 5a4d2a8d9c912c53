package nested

import (
	"regexp"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/module"
	"github.com/provideriac/provider-iac/internal/run"
	"github.com/provideriac/provider-iac/internal/source"
)

var relativePath = regexp.MustCompile(`^\.\.?[/\\]`)

// List returns every remote module that Install or the engine's get has put in place, in the order of their keys.
// An address has no credentials, and no value in its query that could be one.
// That of a registry module has its exact version as Ref, and no host if it is the engine's default.
func List(tree, root string, tofu bool) ([]run.NestedModule, error) {
	r, err := module.OpenRoot(tree, root, tofu)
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
		if a, ok := parse(record.Source); ok {
			a = withoutSecrets(canonical(a, tofu))
			if a.Kind == source.Registry {
				a.Ref = record.Version
			}
			m.Address = &a
		}
		modules = append(modules, m)
	}
	return modules, nil
}

func withoutSecrets(a source.Address) source.Address {
	secrets, pairs := a.Secrets(), strings.Split(a.Query, "&")
	for i, pair := range pairs {
		if name, value, _ := strings.Cut(pair, "="); slices.Contains(secrets, value) {
			pairs[i] = name + "="
		}
	}
	a.Query = strings.Join(pairs, "&")
	a.Username, a.Password, a.Token, a.SSHKey = "", "", "", ""
	return a
}
