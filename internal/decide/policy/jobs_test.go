package policy

import (
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/run"
)

var (
	curatedAnywhere = spec{Modules: []string{"**"}, ProviderConfigs: []string{"*"}}
	curatedInJobs   = spec{Modules: []string{"**"}, ProviderConfigs: []string{"*"}, RequireJob: true}
	codeAnywhere    = spec{Modules: []string{"**"}, ProviderConfigs: []string{"*"}, AllowTenantCode: true}
	codeInJobs      = spec{Modules: []string{"**"}, ProviderConfigs: []string{"*"}, AllowTenantCode: true, RequireJob: true}
)

func ownInputs(job *run.Job) *run.Inputs {
	return &run.Inputs{Source: mustAddress(repo), Config: run.Config{Kind: "ProviderConfig", Name: "team", Job: job}}
}

func mounting(path string) *run.Job { return &run.Job{Mounts: []run.HostPath{{Path: path}}} }

func TestRequireJob(t *testing.T) {
	fix := needsJob("runner.mode: Job in ProviderConfig team, or take out spec.requireJob")
	inline := func(job *run.Job) *run.Inputs {
		in := ownInputs(job)
		in.Source = nil
		return in
	}
	for name, c := range map[string]struct {
		policies []spec
		in       *run.Inputs
		want     refusal
	}{
		"covers a Job":                            {[]spec{curatedInJobs}, ownInputs(&run.Job{}), allowed},
		"refuses a local run":                     {[]spec{curatedInJobs}, ownInputs(nil), fix},
		"refuses a local run of a shared config":  {[]spec{curatedInJobs}, sharedInputs(), needsJob("runs in the provider's pod")},
		"holds beside tenant code":                {[]spec{codeInJobs}, inline(nil), fix},
		"takes nothing from another grant":        {[]spec{curatedInJobs, curatedAnywhere}, ownInputs(nil), allowed},
		"lends no tenant code to a local run":     {[]spec{codeInJobs, curatedAnywhere}, inline(nil), fix},
		"gives its tenant code to a Job":          {[]spec{codeInJobs, curatedAnywhere}, inline(&run.Job{}), allowed},
		"is not needed for a grant to cover Jobs": {[]spec{curatedAnywhere}, ownInputs(&run.Job{}), allowed},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := For(teamA(), named(c.policies...)).Check(c.in)
			expect(t, err, c.want)
		})
	}
}

func TestRequireJobHoldsForNestedModules(t *testing.T) {
	set := For(teamA(), named(spec{Modules: []string{repo}}, curatedInJobs))
	nested := run.NestedModule{Key: "other", Address: mustAddress("git::https://git.example.com/other.git")}
	for job, want := range map[*run.Job]refusal{{}: allowed, nil: badModule("nested module other")} {
		grants, err := set.Check(ownInputs(job))
		expect(t, err, allowed)
		_, err = CheckNested(grants, nested)
		expect(t, err, want)
	}
}

func TestTenantCodeOfAPod(t *testing.T) {
	for job, want := range map[*run.Job]string{
		{ServiceAccount: "deployer"}:   "",
		{Image: "example.com/tools:1"}: "the image example.com/tools:1",
		mounting("/mnt/cache"):         "",
		mounting("/var/run/secrets/a"): "",
		mounting("/etcd"):              "",
		mounting("/etc"):               "a volume at /etc",
		mounting("/usr/local/bin/git"): "a volume at /usr/local/bin/git",
		mounting("/lib64"):             "a volume at /lib64",
	} {
		in := ownInputs(job)
		if got := strings.Join(TenantCode(in), "; "); got != want {
			t.Errorf("%+v: got %q, want %q", job, got, want)
		}
		_, err := For(teamA(), named(curatedInJobs)).Check(in)
		if want == "" {
			expect(t, err, allowed)
		} else {
			expect(t, err, badCode(want))
		}
		in.Config.Shared = true
		if TenantCode(in) != nil {
			t.Errorf("%+v belongs to a shared config, but got %q", job, TenantCode(in))
		}
	}
}

func TestADestroyTakesNoNewPodWithoutAGrant(t *testing.T) {
	refused := badCode("or pod that loads code")
	for name, c := range map[string]struct {
		applied, now *run.Job
		want         refusal
	}{
		"the image that was applied": {&run.Job{Image: "a"}, &run.Job{Image: "a"}, allowed},
		"the provider's image again": {&run.Job{Image: "a"}, &run.Job{}, allowed},
		"another ServiceAccount":     {&run.Job{}, &run.Job{ServiceAccount: "a"}, allowed},
		"another image":              {&run.Job{Image: "a"}, &run.Job{Image: "b"}, refused},
		"a mount among the programs": {nil, mounting("/usr/bin"), refused},
	} {
		t.Run(name, func(t *testing.T) {
			applied := DestroyCodeDigests(ownInputs(c.applied))
			expect(t, For(teamA(), named(curatedInJobs)).CheckDestroy(applied, ownInputs(c.now)), c.want)
			expect(t, For(teamA(), named(codeInJobs)).CheckDestroy(applied, ownInputs(c.now)), allowed)
		})
	}
}

func TestADestroyDoesNotEscapeToTheProvidersPod(t *testing.T) {
	refused := needsJob("Set runner.mode: Job in ")
	for name, c := range map[string]struct {
		policies []spec
		in       *run.Inputs
		want     refusal
	}{
		"with no grant":                     {nil, sharedInputs(), refused},
		"with a grant for Jobs alone":       {[]spec{codeInJobs}, sharedInputs(), refused},
		"with code from a tenant's pod":     {[]spec{curatedAnywhere}, ownInputs(nil), refused},
		"with tenant code for Jobs alone":   {[]spec{curatedAnywhere, codeInJobs}, ownInputs(nil), refused},
		"unless the pod was the platform's": {[]spec{curatedAnywhere}, sharedInputs(), allowed},
		"unless tenant code may run there":  {[]spec{codeAnywhere}, ownInputs(nil), allowed},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, For(teamA(), named(c.policies...)).CheckLocalDestroy(c.in), c.want)
		})
	}
}
