package folder

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/folder/survey"
	"github.com/provideriac/provider-iac/internal/cli/kube"
)

const s3Backend = "terraform {\n backend \"s3\" {}\n}\n"

func TestTheEngineAndItsWorkspace(t *testing.T) {
	const call = `module "m" { source = "acme/m/null" }`
	const state = "{\n" + `"version": 4, "terraform_version": "1.9.8", "resources": [{"mode": "managed", "instances": [{}]}]}`
	t.Setenv("KUBECONFIG", os.DevNull)
	for name, tc := range map[string]struct{ main, state, flags, want string }{
		"Terraform's version is the state's":   {state: state, want: "name: Terraform\n      version: 1.9.8\n"},
		"unless the flag gives one":            {state: state, flags: "--engine-version=1.10.0", want: "version: 1.10.0\n"},
		"with no state it is asked for":        {flags: "--engine=terraform", want: "give --engine-version"},
		"OpenTofu's state does not tell it":    {state: strings.Replace(state, "\n", "", 1), flags: "--engine=terraform", want: "give --engine-version"},
		"OpenTofu is the provider's":           {state: state, flags: "--engine=tofu", want: "name: OpenTofu\n    files:"},
		"a remote module keeps the workspace":  {main: call, want: "engineWorkspace: default\n"},
		"unless the flag names another":        {main: call, flags: "--engine-workspace=db", want: "engineWorkspace: db\n"},
		"which the code may notice":            {main: call, flags: "--engine-workspace=db", want: "from default to db"},
		"and which would lose a backend's own": {main: s3Backend, flags: "--engine-workspace=db", want: "--engine-workspace would lead to another state"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for name, text := range map[string]string{"main.tf": tc.main, "terraform.tfstate": tc.state} {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			var out bytes.Buffer
			s := kube.NewSession(strings.NewReader(""), &out, &out)
			cmd := ImportCommand(s)
			s.AddFlags(cmd)
			cmd.SilenceErrors, cmd.SilenceUsage = true, true
			cmd.SetArgs(append([]string{"db", "-n", "team", "--dry-run", "-o", "yaml", "--dir", dir}, strings.Fields(tc.flags)...))
			if err := cmd.ExecuteContext(t.Context()); err != nil {
				out.WriteString(err.Error())
			}
			if !strings.Contains(out.String(), tc.want) {
				t.Errorf("want %q in:\n%s", tc.want, &out)
			}
		})
	}
}

func TestAConfigMustNotMoveTheFoldersState(t *testing.T) {
	type spec = v1beta1.ProviderConfigSpec
	kept, local := survey.Survey{Backend: "gcs"}, survey.Survey{State: &survey.State{}}
	pinned := survey.Survey{State: local.State, Workspace: survey.DefaultWorkspace, NeedsWorkspace: true}
	forbidden := kerrors.NewForbidden(schema.GroupResource{}, "c", os.ErrPermission)
	for name, tc := range map[string]struct {
		found survey.Survey
		spec  spec
		err   error
		fails bool
		want  string
	}{
		"a backend over the folder's":    {found: kept, spec: spec{Backend: &v1beta1.Backend{Type: "s3"}}, fails: true, want: "take the place of the folder's"},
		"one in the configuration":       {found: kept, spec: spec{Configuration: s3Backend}, fails: true, want: "take the place of the folder's"},
		"a configuration with none":      {found: kept, spec: spec{Configuration: "locals {}"}},
		"settings over the folder's":     {found: kept, spec: spec{BackendFile: `bucket = "b"`}, want: "backendFile"},
		"a config that may not be read":  {found: kept, err: forbidden, want: "you may not read"},
		"also with a local state":        {found: local, err: forbidden, want: "you may not read"},
		"which matters only for a state": {err: forbidden},
		"any other failure":              {found: kept, err: os.ErrClosed, fails: true, want: "closed"},
		"a local state goes to it":       {found: local, spec: spec{Configuration: s3Backend}, want: "goes to the s3 backend"},
		"local is the built-in store":    {found: local, spec: spec{Backend: &v1beta1.Backend{Type: "local"}}},
		"a name that imports share":      {found: pinned, spec: spec{Configuration: s3Backend}, want: "--engine-workspace"},
	} {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			i := &importer{Session: kube.NewSession(strings.NewReader(""), &out, &out), found: &tc.found}
			err := i.checkConfig(&tc.spec, tc.err)
			if err != nil {
				out.WriteString(err.Error())
			}
			if got := out.String(); (err != nil) != tc.fails || !strings.Contains(got, tc.want) || tc.want == "" && got != "" {
				t.Errorf("got %q and error %v, want %q", got, err, tc.want)
			}
		})
	}
}
