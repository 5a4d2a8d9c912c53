package policy

import (
	"flag"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	commit = "0123456789abcdef0123456789abcdef01234567"
	sum    = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
	repo   = "git::https://git.example.com/platform/modules.git"
)

type spec = v1beta1.ModulePolicySpec

// TestMain makes the property tests repeatable.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// address parses a module, which may be followed by " @ " and a version.
func mustAddress(text string) *address.Address {
	module, version, _ := strings.Cut(text, " @ ")
	a, err := address.Parse(module, version)
	if err != nil {
		panic(text + ": " + err.Error())
	}
	return &a
}

func granting(patterns ...string) run.Grants {
	grants := []run.Grant{{Name: "ModulePolicy a", Modules: patterns}}
	return run.Grants{Tenant: "team-a", Root: grants, Nested: grants}
}

func allows(pattern string, a *address.Address) bool {
	_, err := CheckRoot(granting(pattern), *a)
	return err == nil
}

// named makes the policies a, b and so on.
func named(specs ...spec) []v1beta1.ModulePolicy {
	policies := make([]v1beta1.ModulePolicy, len(specs))
	for i, s := range specs {
		policies[i] = v1beta1.ModulePolicy{ObjectMeta: metav1.ObjectMeta{Name: string(rune('a' + i))}, Spec: s}
	}
	return policies
}

func teamA() Tenant {
	return Tenant{Name: "team-a", Labels: map[string]string{"tier": "gold"}, Scope: v1beta1.ScopeNamespaced}
}

func sharedInputs() *run.Inputs {
	return &run.Inputs{Source: mustAddress(repo + "//rds?ref=v1.2"), Config: run.Config{Name: "default", Shared: true}}
}

// wantVerdict expects no error, or else a refusal that holds the text.
func wantVerdict(t *testing.T, err error, refusal string) {
	t.Helper()
	switch {
	case refusal == "" && err != nil:
		t.Errorf("refused: %v", err)
	case refusal != "" && (run.ClassOf(err) != run.Refused || !strings.Contains(err.Error(), refusal)):
		t.Errorf("got %v, want a refusal with %q", err, refusal)
	}
}
