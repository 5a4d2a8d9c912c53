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
	want := in.Config.MetadataOffEnv()
	want["REGION"], want["ZONE"] = "config", "workspace"
	if diff := cmp.Diff(want, CommandEnv(&in.Config, in.Config.Env, in.Env)); diff != "" {
		t.Errorf("without the identity (-want +got):\n%s", diff)
	}

	in.Config.ProviderIdentity = true
	env := CommandEnv(&in.Config, in.Config.Env, in.Env)
	if diff := cmp.Diff([]string{"provider", "provider", "", "config"}, []string{env["AWS_ROLE_ARN"], env["TF_TOKEN_example_com"], env["TF_CLI_ARGS"], env["REGION"]}); diff != "" {
		t.Errorf("with the identity (-want +got):\n%s", diff)
	}
}

// The inputs of a destroy are those of the last apply, which may be from before such a variable was refused.
func TestAWorkspacesVariableDoesNotTurnAMetadataServiceOn(t *testing.T) {
	const name = "AWS_EC2_METADATA_DISABLED"
	for _, configEnv := range [][]run.Value{nil, {{Name: name, Value: "true"}}} {
		env := CommandEnv(&run.Config{Env: configEnv}, configEnv, []run.Value{{Name: name, Value: "false"}})
		if env[name] != "true" {
			t.Errorf("with the config's env %v, %s is %q", configEnv, name, env[name])
		}
	}
}
