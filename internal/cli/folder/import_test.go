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
	"github.com/provideriac/provider-iac/internal/cli/session"
)

const s3Backend = "terraform {\n backend \"s3\" {}\n}\n"

func TestTheEngineAndItsWorkspace(t *testing.T) {
	const call = `module "m" { source = "acme/m/null" }`
	const state = "{\n" + `"version": 4, "terraform_version": "1.9.8", "resources": [{"mode": "managed", "instances": [{}]}]}`
	t.Setenv("KUBECONFIG", os.DevNull)
	for name, tc := range map[string]struct{ main, state, flags, want string }{
		"Terraform's version comes from the state":     {state: state, want: "name: Terraform\n      version: 1.9.8\n"},
		"--engine-version overrides the state":         {state: state, flags: "--engine-version=1.10.0", want: "version: 1.10.0\n"},
		"without a state the version must be given":    {flags: "--engine=terraform", want: "give --engine-version"},
		"an OpenTofu state gives no Terraform version": {state: strings.Replace(state, "\n", "", 1), flags: "--engine=terraform", want: "give --engine-version"},
		"OpenTofu's version is left to the provider":   {state: state, flags: "--engine=tofu", want: "name: OpenTofu\n    files:"},
		"a remote module keeps the workspace":          {main: call, want: "engineWorkspace: default\n"},
		"--engine-workspace renames the workspace":     {main: call, flags: "--engine-workspace=db", want: "engineWorkspace: db\n"},
		"a rename gives a warning":                     {main: call, flags: "--engine-workspace=db", want: "from default to db"},
		"a rename in the folder's backend is refused":  {main: s3Backend, flags: "--engine-workspace=db", want: "--engine-workspace would lead to another state"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for name, text := range map[string]string{"main.tf": tc.main, "terraform.tfstate": tc.state} {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			var out bytes.Buffer
			s := session.New(strings.NewReader(""), &out, &out)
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
		"a second backend is refused":                {found: kept, spec: spec{Backend: &v1beta1.Backend{Type: "s3"}}, fails: true, want: "take the place of the folder's"},
		"a backend in the configuration is refused":  {found: kept, spec: spec{Configuration: s3Backend}, fails: true, want: "take the place of the folder's"},
		"a configuration without a backend is fine":  {found: kept, spec: spec{Configuration: "locals {}"}},
		"a backendFile gives a warning":              {found: kept, spec: spec{BackendFile: `bucket = "b"`}, want: "backendFile"},
		"an unreadable config with a backend":        {found: kept, err: forbidden, want: "you may not read"},
		"an unreadable config with a local state":    {found: local, err: forbidden, want: "you may not read"},
		"an unreadable config with no state is fine": {err: forbidden},
		"any other failure":                          {found: kept, err: os.ErrClosed, fails: true, want: "closed"},
		"a local state goes to the config's backend": {found: local, spec: spec{Configuration: s3Backend}, want: "goes to the s3 backend"},
		"local is the built-in store":                {found: local, spec: spec{Backend: &v1beta1.Backend{Type: "local"}}},
		"a name that imports share":                  {found: pinned, spec: spec{Configuration: s3Backend}, want: "--engine-workspace"},
	} {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			i := &importer{Session: session.New(strings.NewReader(""), &out, &out), found: &tc.found}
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
