package tools_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/provideriac/provider-iac/test/tools"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

func TestBothEnginesInstallFromTheMirror(t *testing.T) {
	for _, engine := range []string{"tofu", "terraform"} {
		t.Run(engine, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`resource "random_pet" "a" {}`), 0o644); err != nil {
				t.Fatal(err)
			}
			cmd := exec.CommandContext(t.Context(), tools.Bin(t, engine), "init", "-no-color")
			cmd.Dir = dir
			cmd.Env = []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=" + tools.CLIConfig(t)}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func TestMotoRunsUntilTheTestEnds(t *testing.T) {
	var answers func() error
	t.Run("user", func(user *testing.T) {
		check := daemon.Answers(http.DefaultClient, tools.Moto(user)+"/moto-api/data.json")
		answers = func() error { return check(t.Context()) }
		if err := answers(); err != nil {
			user.Error(err)
		}
	})
	if answers != nil && answers() == nil {
		t.Error("moto outlived its test")
	}
}
