package runlog

import (
	"errors"
	"testing"

	"github.com/provideriac/provider-iac/internal/exec/workdir"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/redact"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

func TestEverySecretIsHiddenButOnlyVariablesAndKeysMarkAnOutput(t *testing.T) {
	const value = "hunter22"
	env := func(name string) run.Inputs {
		return run.Inputs{Env: []run.Value{{Name: name, Value: value, Secret: true}}}
	}
	for promise, c := range map[string]struct {
		in      run.Inputs
		reveals bool
	}{
		"an element of a variable": {run.Inputs{Variables: []run.Variables{{Values: []run.Value{{Value: `["` + value + `"]`, JSON: true, Secret: true}}}}}, true},
		"a heredoc in a file":      {run.Inputs{Variables: []run.Variables{{Data: []byte("a = <<E\n" + value + "\nE"), Secret: true}}}, true},
		"a variable in env":        {env("TF_VAR_name"), true},
		"a key in env":             {env("ARM_CLIENT_SECRET"), true},
		"a setting in env":         {env("ARM_SUBSCRIPTION_ID"), false},
		"a credential file":        {run.Inputs{Config: run.Config{Credentials: []run.File{{Data: []byte("key = " + value)}}}}, false},
		"Vault's token":            {run.Inputs{Config: run.Config{Vault: &run.Vault{Token: value}}}, false},
	} {
		t.Run(promise, func(t *testing.T) {
			r := NewRedactor(&c.in)
			same(t, "the text", "is "+redact.Mask, r.Clean("is "+value))
			packed, err := r.Outputs(&engine.State{Outputs: run.Outputs{"o": {Value: []byte(`"` + value + `"`)}}})
			must(t, err)
			outputs, err := blob.ReadJSON[run.Outputs](t.Context(), nil, packed)
			must(t, err)
			same(t, "the output reveals a secret", c.reveals, outputs["o"].RevealsSecret)
		})
	}
}

func TestAMessageIsOneLineWithTheUsersFileNames(t *testing.T) {
	r := NewRedactor(&run.Inputs{Config: run.Config{Kind: "ProviderConfig", Name: "aws"}})
	r.NameFile("layer-0.tfvars", "vars")
	r.NameFile("layer-1.tfvars", "prod.tfvars")
	for message, want := range map[string]string{
		"/w/run/layer-0.tfvars:3: Bad\n  value": "vars: Bad value",
		"/w/run/layer-1.tfvars:3: Bad":          "prod.tfvars:3: Bad",
		"layer-2.tfvars:3: Bad":                 "layer-2.tfvars:3: Bad",
		workdir.ConfigurationFile + ":3: Bad":   "providerconfig/aws/configuration:3: Bad",
	} {
		same(t, message, want, r.Message(errors.New(message)))
	}
}
