package fetch

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/test/origin"
	"github.com/provideriac/provider-iac/test/tools"
)

const (
	hclCredentials = `# token = "hunter2"
credentials "h.test" { token = "hunter2" }
"Credentials" = { "i.test" = { token = "hunter2" } }
credentials_helper "store" { args = ["hunter2"] }
oci_credentials "h.test" { password = "hunter2" }
oci_default_credentials { docker_credentials_helper = "hunter2" }
`
	jsonConfig = `{"credentials": {"h.test": {"token": "hunter2"}},
"provider_installation": [{"filesystem_mirror": [{"path": "/a"}, {"path": "relative"}, {"path": "/b"}], "direct": [{}]}]}`
)

func TestEnginesReadAConfigWithoutItsCredentials(t *testing.T) {
	r := origin.NewRegistry(t)
	root := fmt.Sprintf("module \"a\" { source = %q }\n", r.Publish("acme/vpc/aws", "1.0.0", files{"main.tf": `resource "random_pet" "a" {}`}))
	config := fmt.Sprintf("\ufeff/* größe */ disable_checkpoint = true\n%sprovider_installation {\n filesystem_mirror {\n path = %q\n include = [\"*/*/*\"]\n }\n}\n%s",
		hclCredentials, tools.Mirror(t), r.CLIConfig())
	kept := WithoutCredentials([]byte(strings.ReplaceAll(config, "\n", "\r\n")))
	if strings.Contains(string(kept), "hunter2") {
		t.Errorf("a secret is left in\n%s", kept)
	}
	// Anything else would send the engines to their public registries.
	if mirrors := Mirrors(kept); len(mirrors) != 1 || mirrors[0] != tools.Mirror(t) || !strings.Contains(string(kept), r.CLIConfig()) {
		t.Fatalf("too little is left in\n%s", kept)
	}
	for _, engine := range []string{"tofu", "terraform"} {
		cmd := exec.CommandContext(t.Context(), tools.Bin(t, engine), "init", "-no-color")
		cmd.Dir = filepath.Dir(tempFile(t, "main.tf", root))
		cmd.Env = []string{"HOME=" + cmd.Dir, "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=" + tempFile(t, "cli.tfrc", string(kept))}
		if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "CLI configuration") {
			t.Errorf("%s: %v\n%s", engine, err, out)
		}
	}
}

func TestCLIConfigForms(t *testing.T) {
	for config, want := range (files{
		hclCredentials:                     "",
		`credentials { token = "hunter2"`:  "",
		`{"credentials": "hunter2"`:        "",
		"a = <<E\nx\nE\nb = [1]\nb = true": "a = <<E\nx\nE\n\nb = [1]\nb = true\n",
		jsonConfig:                         `{"provider_installation":[{"filesystem_mirror":[{"path":"/a"},{"path":"relative"},{"path":"/b"}],"direct":[{}]}]}`,
	}) {
		same(t, want, string(WithoutCredentials([]byte(config))))
	}
	same(t, []string{"/a", "/b"}, Mirrors([]byte(jsonConfig)))
	same(t, []string{"/a"}, Mirrors([]byte(`{"provider_installation": {"filesystem_mirror": {"path": "/a"}}}`)))
	same(t, nil, Mirrors([]byte(`filesystem_mirror { path = "/a" }`)))
}

func FuzzWithoutCredentials(f *testing.F) {
	f.Add([]byte(hclCredentials + "a = 1\nhost \"h\" { b = [\"c\"] }"))
	f.Add([]byte(jsonConfig))
	f.Fuzz(func(t *testing.T, text []byte) {
		Mirrors(text)
		if config, _ := parseCLIConfig(WithoutCredentials(text)); len(config.Credentials)+len(config.OCICredentials) > 0 {
			t.Errorf("credentials are left: %v", config)
		}
	})
}
