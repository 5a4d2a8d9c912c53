package run

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/provideriac/provider-iac/internal/engine/install"
	"github.com/provideriac/provider-iac/internal/source"
)

func sample() *Inputs {
	return &Inputs{
		Name:      "db",
		Source:    &source.Address{Kind: source.Git, Ref: "main", Password: "a"},
		Variables: []Variables{{Values: []Value{{Name: "password", Value: "a", Secret: true}}}},
		Env:       []Value{{Name: "TOKEN", Value: "a", Secret: true}, {Name: "TF_VAR_x", Value: "a", Secret: true}},
		Config: Config{
			Name:        "default",
			Env:         []Value{{Name: "KEY", Value: "a", Secret: true}, {Name: "REGION", Value: "a"}},
			Credentials: []File{{Name: "aws.ini"}, {Name: "extra.auto.tfvars.json"}, {Name: "provider.tofu"}},
		},
	}
}

func TestWhatIsDesiredAndWhatIsOnlyAccess(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*Inputs)
		desired bool
	}{
		"a password in the source":    {func(in *Inputs) { in.Source.Password = "b" }, false},
		"the source's ref":            {func(in *Inputs) { in.Source.Ref = "b" }, true},
		"a Workspace's key":           {func(in *Inputs) { in.Env[0].Value = "b" }, false},
		"a config's key":              {func(in *Inputs) { in.Config.Env[0].Value = "b" }, false},
		"a file of credentials":       {func(in *Inputs) { in.Config.Credentials[0].Data = []byte("b") }, false},
		"destroyArgs":                 {func(in *Inputs) { in.Destroy.NoRefresh = true }, false},
		"the least approval":          {func(in *Inputs) { in.Config.MinimumApproval = "Manual" }, false},
		"a repository's key":          {func(in *Inputs) { in.Config.Repositories = []source.Key{{Token: "b"}} }, false},
		"the source's key":            {func(in *Inputs) { in.SourceKey = &source.Key{Token: "b"} }, false},
		"a token for Vault":           {func(in *Inputs) { in.Config.Vault = &Vault{Token: "b"} }, false},
		"a secret variable":           {func(in *Inputs) { in.Variables[0].Values[0].Value = "b" }, true},
		"a secret TF_VAR":             {func(in *Inputs) { in.Env[1].Value = "b" }, true},
		"a region":                    {func(in *Inputs) { in.Config.Env[1].Value = "b" }, true},
		"variables among credentials": {func(in *Inputs) { in.Config.Credentials[1].Data = []byte("b") }, true},
		"code among credentials":      {func(in *Inputs) { in.Config.Credentials[2].Data = []byte("b") }, true},
		"which config":                {func(in *Inputs) { in.Config.Name = "other" }, true},
		"the engine":                  {func(in *Inputs) { in.Engine.Version = "1.2.3" }, true},
		"a target":                    {func(in *Inputs) { in.Plan.Targets = []string{"a.b"} }, true},
	} {
		in := sample()
		c.change(in)
		if was, is := sample().Digests(), in.Digests(); was.Access == is.Access || (was.Desired != is.Desired) != c.desired {
			t.Errorf("%s: the digests went from %+v to %+v", name, was, is)
		}
	}

	in := sample()
	in.Digests()
	same(t, "inputs that have been digested", sample(), in)
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestOnlyAMovingSourceIsFollowed(t *testing.T) {
	branch := &source.Address{Kind: source.Git, Ref: "main"}
	commit := &source.Address{Kind: source.Git, Ref: "0123456789012345678901234567890123456789"}
	for in, want := range map[*Inputs]bool{{}: false, {Source: branch}: true, {Source: branch, Pinned: true}: false, {Source: commit}: false} {
		if in.Follows() != want {
			t.Errorf("%+v: want %t", in, want)
		}
	}
}

func TestTheProvidersEnvironmentIsPassedOnlyAsItsIdentity(t *testing.T) {
	t.Setenv("AWS_ROLE_ARN", "provider")
	t.Setenv("TF_TOKEN_example_com", "provider")
	t.Setenv("TF_CLI_ARGS", "-lock=false")
	t.Setenv("REGION", "provider")
	in := &Inputs{
		Config: Config{Env: []Value{{Name: "REGION", Value: "config"}, {Name: "ZONE", Value: "config"}}},
		Env:    []Value{{Name: "ZONE", Value: "workspace"}},
	}
	same(t, "without", map[string]string{"REGION": "config", "ZONE": "workspace"}, in.Environment())

	in.Config.ProviderIdentity = true
	env := in.Environment()
	same(t, "with", []string{"provider", "provider", "", "config"}, []string{env["AWS_ROLE_ARN"], env["TF_TOKEN_example_com"], env["TF_CLI_ARGS"], env["REGION"]})
}

func TestManagedValuesAreInNoDigest(t *testing.T) {
	from := &Managed{Vault: &VaultSecret{Path: "p"}}
	in := &Inputs{Config: Config{Env: []Value{{Name: "TF_VAR_x", Secret: true, From: from}}, Credentials: []File{{Name: "f", From: from}}}}
	before := in.Digests()
	in.Config.Env[0].Value, in.Config.Credentials[0].Data = "fetched", []byte("fetched")
	same(t, "digests", before, in.Digests())
}

func TestWhatAFetchMayUse(t *testing.T) {
	in := &Inputs{
		Engine: Engine{Name: install.Terraform},
		Config: Config{Credentials: []File{{Name: ".git-credentials", Data: []byte("git")}, {Name: ".terraformrc", Data: []byte("config's")}}},
	}
	a := in.Access([]byte("provider's"), false)
	same(t, "access", []string{"registry.terraform.io", "git", "provider's\nconfig's"}, []string{a.RegistryHost, string(a.GitCredentials), string(a.CLIConfig)})
	for name, want := range map[string]bool{".git-credentials": false, ".tofurc": false, ".terraformrc": false, "aws.ini": true} {
		same(t, name+" is written beside the module", want, File{Name: name}.ForModule())
	}
}

func TestWhoeverSteersAFetchHasNoKeyOfThePlatforms(t *testing.T) {
	for name, c := range map[string]struct {
		variable                     string
		shared, inConfig, tenantCode bool
		used, token                  bool
	}{
		"the platform steers":                 {variable: "HTTPS_PROXY", shared: true, inConfig: true, used: true, token: true},
		"a Workspace under a shared config":   {variable: "GIT_SSH_COMMAND", shared: true, tenantCode: true, token: true},
		"its region under a shared config":    {variable: "AWS_REGION", shared: true, token: true},
		"its keys under a shared config":      {variable: "AWS_ACCESS_KEY_ID", shared: true, used: true, token: true},
		"an own proxy":                        {variable: "https_proxy", inConfig: true, token: true},
		"an own endpoint":                     {variable: "AWS_ENDPOINT_URL_S3", token: true},
		"an own proxy where any code may run": {variable: "https_proxy", inConfig: true, tenantCode: true, used: true},
		"an own config that steers nothing":   {variable: "AWS_REGION", inConfig: true, tenantCode: true, used: true, token: true},
	} {
		in := &Inputs{Config: Config{Shared: c.shared}}
		if env := []Value{{Name: c.variable, Value: "x"}}; c.inConfig {
			in.Config.Env = env
		} else {
			in.Env = env
		}
		a := in.Access([]byte(`credentials "example.com" { token = "platform" }`), c.tenantCode)
		same(t, name, []bool{c.used, c.token}, []bool{a.Env[c.variable] != "", bytes.Contains(a.CLIConfig, []byte("platform"))})
	}
}
