package sandbox

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/provideriac/provider-iac/internal/model/run"
)

func TestTheProvidersEnvironmentIsPassedOnlyAsItsIdentity(t *testing.T) {
	t.Setenv("AWS_ROLE_ARN", "provider")
	t.Setenv("TF_TOKEN_example_com", "provider")
	t.Setenv("TF_CLI_ARGS", "-lock=false")
	t.Setenv("REGION", "provider")
	in := &run.Inputs{
		Config: run.Config{Env: []run.Value{{Name: "REGION", Value: "config"}, {Name: "ZONE", Value: "config"}}},
		Env:    []run.Value{{Name: "ZONE", Value: "workspace"}},
	}
	if diff := cmp.Diff(map[string]string{"REGION": "config", "ZONE": "workspace"}, CommandEnv(&in.Config, in.Config.Env, in.Env)); diff != "" {
		t.Errorf("without the identity (-want +got):\n%s", diff)
	}

	in.Config.ProviderIdentity = true
	env := CommandEnv(&in.Config, in.Config.Env, in.Env)
	if diff := cmp.Diff([]string{"provider", "provider", "", "config"}, []string{env["AWS_ROLE_ARN"], env["TF_TOKEN_example_com"], env["TF_CLI_ARGS"], env["REGION"]}); diff != "" {
		t.Errorf("with the identity (-want +got):\n%s", diff)
	}
}
