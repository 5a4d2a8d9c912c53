package migrate

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/internal/cli/session"
	"github.com/provideriac/provider-iac/internal/model/blob"
)

// execute gives the command manifests on standard input, and no cluster.
func execute(t *testing.T, manifests string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var out, errOut bytes.Buffer
	s := session.New(strings.NewReader(manifests), &out, &errOut)
	cmd := Command(s)
	s.AddFlags(cmd)
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.SetArgs(append([]string{"-f", "-", "-n", "team"}, args...))
	err = cmd.ExecuteContext(t.Context())
	return out.String(), errOut.String(), err
}

// A row is one conversion.
type row struct {
	name string
	old  []string
	args []string

	// want has an excerpt of each manifest, in order. A null is a field that has to be absent.
	want []string

	// says are expected in standard error. silent must be in neither stream. fails is part of the expected
	// error.
	says, silent []string
	fails        string
}

func table(t *testing.T, rows []row) {
	t.Helper()
	t.Setenv("KUBECONFIG", "/dev/null")
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			stdout, stderr, err := execute(t, strings.Join(r.old, "\n---\n"), r.args...)
			if r.fails != "" {
				if err == nil || !strings.Contains(err.Error(), r.fails) || stdout != "" {
					t.Fatalf("got error %v and output %q, want only an error with %q", err, stdout, r.fails)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			r.compare(t, stdout)
			r.checkOutput(t, stdout, stderr)
		})
	}
}

func (r row) checkOutput(t *testing.T, stdout, stderr string) {
	t.Helper()
	for _, part := range r.says {
		if !strings.Contains(stderr, part) {
			t.Errorf("the notes lack %q:\n%s", part, stderr)
		}
	}
	for _, part := range r.silent {
		if strings.Contains(stdout+stderr, part) {
			t.Errorf("the output has %q:\n%s%s", part, stdout, stderr)
		}
	}
}

func (r row) compare(t *testing.T, stdout string) {
	t.Helper()
	got := strings.Split(stdout, "\n---\n")
	if r.want != nil && len(got) != len(r.want) {
		t.Fatalf("got %d manifests, want %d:\n%s", len(got), len(r.want), stdout)
	}
	for i, text := range r.want {
		want := parse(t, text)
		if diff := cmp.Diff(want, fieldsOf(parse(t, got[i]+"\n"), want)); diff != "" {
			t.Errorf("manifest %d (-want +got):\n%s", i+1, diff)
		}
	}
}

func parse(t *testing.T, text string) (value any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

// fieldsOf returns only those fields of value that shape has.
func fieldsOf(value, shape any) any {
	all, isObject := value.(map[string]any)
	wanted, wantsObject := shape.(map[string]any)
	if !isObject || !wantsObject {
		return value
	}
	part := map[string]any{}
	for name := range wanted {
		part[name] = fieldsOf(all[name], wanted[name])
	}
	return part
}

// stateSecret returns the manifest of a state with one resource, as the kubernetes backend keeps it.
func stateSecret(version, provider string) string {
	return secretOf("tfstate-default-net", blob.Of([]byte(stateText(version, provider))).Data)
}

func stateText(version, provider string) string {
	return fmt.Sprintf(`{"version": 4, "terraform_version": %q, "lineage": "l", "serial": 3, "resources": [
		{"mode": "managed", "type": "t", "name": "n", "provider": "provider[\"%s\"]", "instances": [{}]}]}`, version, provider)
}

func secretOf(name string, state []byte) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, data: {tfstate: %s}}", name, base64.StdEncoding.EncodeToString(state))
}
