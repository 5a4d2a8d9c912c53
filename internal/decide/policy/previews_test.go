package policy

import (
	"testing"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestCheckPreview(t *testing.T) {
	grant := func(config string, previews, code bool) spec {
		return spec{Modules: []string{repo}, ProviderConfigs: []string{config}, AllowPreviews: previews, AllowTenantCode: code}
	}
	plain, elsewhere := grant("default", false, false), grant("default", true, false)
	elsewhere.Modules = []string{"acme/**"}
	same, weak, own := sharedInputs().Config, run.Config{Name: "weak", Shared: true}, run.Config{Name: "own"}
	refused := refusal{reason.PreviewNotAllowed, "Set spec.allowPreviews"}
	for name, c := range map[string]struct {
		specs  []spec
		config run.Config
		want   refusal
	}{
		"it takes allowPreviews":                        {[]spec{plain}, same, refused},
		"allowPreviews":                                 {[]spec{grant("default", true, false)}, same, allowed},
		"allowTenantCode implies it":                    {[]spec{grant("default", false, true)}, same, allowed},
		"one for another module is no use":              {[]spec{plain, elsewhere}, same, refused},
		"one for the weak config is enough for that":    {[]spec{plain, grant("weak", true, false)}, weak, allowed},
		"and does not open the strong one":              {[]spec{plain, grant("weak", true, false)}, same, refused},
		"a sandbox config does not open another state":  {[]spec{plain, grant("weak", false, true)}, weak, refused},
		"nor does an own config":                        {[]spec{plain, grant("weak", true, false)}, own, refused},
		"an own config will do where the state is open": {[]spec{grant("default", true, false)}, own, allowed},
	} {
		t.Run(name, func(t *testing.T) {
			in := sharedInputs()
			in.Config = c.config
			grants, err := For(teamA(), named(c.specs...)).CheckPreview(in, sharedInputs())
			expect(t, err, c.want)
			if (err == nil) != (len(grants.Root) > 0) {
				t.Errorf("got the grants %+v", grants)
			}
		})
	}
}

func TestSameRepository(t *testing.T) {
	for other, want := range map[string]bool{
		"git::https://GIT.example.com/platform/modules//rds?ref=v1": true,
		"git@git.example.com:platform/modules.git":                  true,
		"git::https://git.example.com/platform/modules-fork.git":    false,
		"git::https://git.example.com:8443/platform/modules.git":    false,
		"https://git.example.com/platform/modules.zip":              false,
	} {
		if got := SameRepository(*mustAddress(repo), *mustAddress(other)); got != want {
			t.Errorf("%s: got %t", other, got)
		}
	}
}
