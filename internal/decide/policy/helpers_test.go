package policy

import (
	"flag"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/reason"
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

// mustAddress parses a module, which may be followed by " @ " and a version.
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

// named wraps the specs in policies named a, b and so on.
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

// A refusal is the reason that a test expects, and a part of the message. The zero value
// expects no error.
type refusal struct {
	reason reason.Reason
	text   string
}

var allowed refusal

func badModule(text string) refusal   { return refusal{reason.ModuleNotAllowed, text} }
func badConfig(text string) refusal   { return refusal{reason.ConfigNotAllowed, text} }
func badEnv(text string) refusal      { return refusal{reason.EnvNotAllowed, text} }
func badProvider(text string) refusal { return refusal{reason.ProviderNotAllowed, text} }
func badCode(text string) refusal     { return refusal{reason.TenantCodeNotAllowed, text} }
func needsJob(text string) refusal    { return refusal{reason.JobRequired, text} }

func expect(t *testing.T, err error, want refusal) {
	t.Helper()
	switch {
	case want == allowed && err != nil:
		t.Errorf("refused: %v", err)
	case want != allowed && (run.ClassOf(err) != run.Refused || run.ReasonOf(err) != want.reason || !strings.Contains(err.Error(), want.text)):
		t.Errorf("got %s: %v, want the refusal %+v", run.ReasonOf(err), err, want)
	}
}
