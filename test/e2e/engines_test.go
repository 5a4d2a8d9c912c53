package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/install/installtest"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
	"github.com/provideriac/provider-iac/test/tools"
)

func engineVersion(t *testing.T, command string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), tools.Bin(t, command), "version", "-json")
	cmd.Env = []string{"CHECKPOINT_DISABLE=1", "HOME=" + t.TempDir()}
	out, err := cmd.Output()
	h.Must(t, err)
	var answer struct {
		Version string `json:"terraform_version"`
	}
	h.Must(t, json.Unmarshal(out, &answer))
	return answer.Version
}

// whichEngine sets a module whose output names the engine. It relies on only OpenTofu reading .tofu files.
func whichEngine(ws *v1beta1.Workspace) {
	h.Inline(suite.Says("Terraform"))(ws)
	suite.WithFiles(texts{"main.tofu": suite.Says("OpenTofu")})(ws)
}

func TestEngineVersionIsInstalledOnce(t *testing.T) {
	t.Parallel()
	tofuVersion, terraformVersion := engineVersion(t, "tofu"), engineVersion(t, "terraform")
	tofu := installtest.NewMirror(t, run.OpenTofu, tofuVersion, tools.Bin(t, "tofu"))
	terraform := installtest.NewMirror(t, run.Terraform, terraformVersion, tools.Bin(t, "terraform"))
	n := h.New(t, h.Options{
		Env: []string{"PATH=" + t.TempDir()},
		Args: []string{
			"--opentofu-mirror=" + tofu.URL, "--opentofu-key-file=" + tofu.KeyFile,
			"--terraform-mirror=" + terraform.URL, "--terraform-key-file=" + terraform.KeyFile,
		},
	}).Tenant(t)

	engines := map[string]*v1beta1.Engine{
		"tofu":      {Name: v1beta1.EngineOpenTofu, Version: tofuVersion},
		"terraform": {Name: v1beta1.EngineTerraform, Version: "v" + terraformVersion},
	}
	for name, engine := range engines {
		n.Workspace(name, whichEngine, h.With(func(p *params) { p.Engine = engine }))
		n.Workspace(name+"-by-config", whichEngine, n.Config(name, v1beta1.ProviderConfigSpec{Engine: engine}))
	}
	for name, engine := range engines {
		h.Equal(t, "the engine", h.Output(applied(t, n, name), "says"), string(engine.Name))
		h.Equal(t, "the config's engine", h.Output(applied(t, n, name+"-by-config"), "says"), string(engine.Name))
	}
	h.Equal(t, "downloads", []int{tofu.Downloads(), terraform.Downloads()}, []int{1, 1})

	n.Workspace("no-version", whichEngine)
	h.Contains(t, refused(n, "no-version").Status.AtProvider.Message, "PATH", "engine.version")
	n.Workspace("no-release", whichEngine, h.With(func(p *params) { p.Engine = &v1beta1.Engine{Version: "1.99.0"} }))
	h.Contains(t, refused(n, "no-release").Status.AtProvider.Message, "OpenTofu 1.99.0", "no such release")
}

func TestWorkspaceEngineBeatsTheConfigs(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	config := n.Config("terraform", v1beta1.ProviderConfigSpec{Engine: &v1beta1.Engine{Name: v1beta1.EngineTerraform}})
	n.Workspace("default", whichEngine)
	n.Workspace("own", whichEngine, config, h.Engine(v1beta1.EngineOpenTofu))
	h.Equal(t, "the default engine", h.Output(applied(t, n, "default"), "says"), "OpenTofu")
	h.Equal(t, "the Workspace's engine", h.Output(applied(t, n, "own"), "says"), "OpenTofu")
}

// A packedMirror is a filesystem mirror for OpenTofu that holds providers as zip files, which an install has to unpack.
type packedMirror struct {
	t   *testing.T
	dir string
}

// newPackedMirror returns an empty mirror, and the provider's flag that names it.
func newPackedMirror(t *testing.T) (packedMirror, string) {
	m := packedMirror{t: t, dir: t.TempDir()}
	config := fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", m.dir)
	return m, "--cli-config-file=" + writeFile(t, filepath.Join(t.TempDir(), "mirror.tfrc"), config)
}

// realProvider returns the path of a program in the tools' mirror.
func realProvider(t *testing.T, name string) string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(tools.Mirror(t), "registry.opentofu.org/hashicorp", name, "*", "*", "terraform-provider-"+name+"*"))
	if err != nil || len(found) != 1 {
		t.Fatalf("cannot find one provider named %s: %v, %v", name, found, err)
	}
	path, err := filepath.EvalSymlinks(found[0])
	h.Must(t, err)
	return path
}

// pathWith returns the provider's PATH with the folders of some programs first, so
// that runs may start them.
func pathWith(t *testing.T, programs ...string) []string {
	var dirs []string
	for _, program := range programs {
		dirs = append(dirs, filepath.Dir(program))
	}
	return []string{"PATH=" + strings.Join(append(dirs, tools.Path(t)), string(os.PathListSeparator))}
}

// publish adds a real provider to the mirror under any version. The provider's folder has to be on the PATH, so
// that the sandbox lets it start.
func (m packedMirror) publish(name, version string) {
	m.t.Helper()
	folder, program := "registry.opentofu.org/hashicorp/"+name, "terraform-provider-"+name
	// The zip holds a wrapper script, which is much quicker to pack and hash than the real program.
	zip := origin.Zip(m.t, texts{program + "_v" + version: fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", realProvider(m.t, name))})
	writeFile(m.t, filepath.Join(m.dir, folder, fmt.Sprintf("%s_%s_%s_%s.zip", program, version, runtime.GOOS, runtime.GOARCH)), string(zip))
}

// copiesOf counts the unpacked copies of a provider in the work folder.
func copiesOf(c *h.Cluster, name, version string) int {
	count := 0
	for path := range filesUnder(c.WorkDir) {
		if filepath.Base(path) == "terraform-provider-"+name+"_v"+version {
			count++
		}
	}
	return count
}

const randomModule = `resource "random_id" "id" { byte_length = 4 }`

func TestColdCacheInstallsOnceAndWaitsForNoApply(t *testing.T) {
	t.Parallel()
	mirror, flag := newPackedMirror(t)
	mirror.publish("null", "1.0.0")
	mirror.publish("random", "1.0.0")

	// Only the init that installs a provider has TF_PLUGIN_CACHE_DIR set, so this wrapper counts installs.
	installs := filepath.Join(t.TempDir(), "installs")
	tofu := writeFile(t, filepath.Join(t.TempDir(), "tofu"),
		fmt.Sprintf("#!/bin/sh\n[ \"$1\" = init ] && [ -n \"$TF_PLUGIN_CACHE_DIR\" ] && echo | %s\nexec '%s' \"$@\"\n", h.Appender(t, installs), tools.Bin(t, "tofu")))
	c := h.New(t, h.Options{Args: []string{flag, "--max-concurrent-runs=9"}, Env: pathWith(t, tofu, realProvider(t, "null"), realProvider(t, "random"))})
	n, g := c.Tenant(t), newGate(t)

	n.Workspace("ninth", h.Inline("resource \"null_resource\" \"slow\" {\n"+g.provisioner()+"\n}"))
	g.await()
	h.Equal(t, "installs for the ninth", len(suite.Content(installs)), 1)
	for i := range 8 {
		n.Workspace(fmt.Sprint("db-", i), h.Inline(randomModule))
	}
	for i := range 8 {
		applied(t, n, fmt.Sprint("db-", i))
	}
	h.Equal(t, "installs for all nine", len(suite.Content(installs)), 2)
	h.Equal(t, "copies", copiesOf(c, "random", "1.0.0"), 1)
	h.Equal(t, "the ninth's phase", n.Get("ninth").Status.AtProvider.Phase, v1beta1.PhaseApplying)
	g.open()
	applied(t, n, "ninth")
}

// lockedVersion returns the provider version that versionModule read from the lock file.
func lockedVersion(t *testing.T, n *h.Tenant, name string) string {
	t.Helper()
	return h.Output(applied(t, n, name), "version")
}

const versionModule = randomModule + `
output "version" { value = regex("version\\s*=\\s*\"(.*)\"", file(".terraform.lock.hcl"))[0] }
`

func TestProviderVersionsAndCopies(t *testing.T) {
	t.Parallel()
	mirror, flag := newPackedMirror(t)
	mirror.publish("random", "1.0.0")
	mirror.publish("random", "2.0.0")
	c := h.New(t, h.Options{Args: []string{flag}, Env: pathWith(t, realProvider(t, "random"))})
	n := c.Tenant(t)
	lock := func(version, more string) h.Edit {
		return suite.WithFiles(texts{".terraform.lock.hcl": fmt.Sprintf("provider \"registry.opentofu.org/hashicorp/random\" {\n  version = %q\n%s}\n", version, more)})
	}

	n.Workspace("locked", h.Inline(versionModule), lock("1.0.0", ""))
	n.Workspace("unlocked", h.Inline(versionModule))
	h.Equal(t, "a committed lock's version", lockedVersion(t, n, "locked"), "1.0.0")
	h.Equal(t, "the newest version", lockedVersion(t, n, "unlocked"), "2.0.0")

	n.Workspace("uncached", h.Inline(versionModule), n.Config("uncached", v1beta1.ProviderConfigSpec{PluginCache: new(false)}))
	applied(t, n, "uncached")
	h.Equal(t, "copies, with pluginCache: false", copiesOf(c, "random", "2.0.0"), 2)

	mirror.publish("random", "3.0.0")
	c.Restart(t)
	n.Edit("unlocked", h.Inline(versionModule+suite.Says("an edit")))
	h.Equal(t, "the first resolution", lockedVersion(t, n, "unlocked"), "2.0.0")
	n.Edit("unlocked", h.With(func(p *params) { p.Providers = []v1beta1.Provider{{Name: "random", Version: ">= 2.0"}} }))
	h.Equal(t, "the version for a new constraint", lockedVersion(t, n, "unlocked"), "3.0.0")

	n.Edit("locked", lock("1.0.0", fmt.Sprintf("  hashes = [\"h1:%s=\"]\n", strings.Repeat("A", 43))))
	h.Contains(t, refused(n, "locked").Status.AtProvider.Message, "hashicorp/random", ".terraform.lock.hcl")
}

func TestProviderThatOnlyTheStateNeeds(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n := h.Shared(t).Tenant(t)
		path, module := managedFile(t)
		n.Workspace("db", module, h.Engine(engine))
		applied(t, n, "db")

		n.Edit("db", h.Inline(suite.Says("no provider")), h.With(func(p *params) { p.Vars = nil }))
		applied(t, n, "db")
		h.Equal(t, "the removed resource's file", suite.Content(path), "")
		staysApplied(t, n, "db")
	})
}
