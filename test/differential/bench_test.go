package differential

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/install"
	"github.com/provideriac/provider-iac/internal/tf/proxy"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
	"github.com/provideriac/provider-iac/test/provider6"
	"github.com/provideriac/provider-iac/test/tools"
)

const stateFile = "terraform.tfstate"

// A bench is an engine, a root module and a sandbox.
type bench struct {
	t            *testing.T
	cli          *engine.CLI
	program      string
	dir, tmp     string
	box          sandbox.Sandbox
	mirror, host string
	providers    []proxy.Provider

	// open is the part of the environment that is no secret.
	open map[string]string
}

func onBothEngines(t *testing.T, test func(*testing.T, *bench)) {
	t.Helper()
	t.Parallel()
	for name, program := range map[run.EngineName]string{run.OpenTofu: "tofu", run.Terraform: "terraform"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			top, err := os.MkdirTemp(scratch, "") //nolint:usetesting // A test's own folder is too long for a socket.
			must(t, err)
			b := &bench{
				t: t, program: tools.Bin(t, program), open: map[string]string{}, host: "registry.terraform.io",
				dir: filepath.Join(top, "src"), tmp: filepath.Join(top, "t"), mirror: filepath.Join(top, "mirror"),
			}
			if name == run.OpenTofu {
				b.host = "registry.opentofu.org"
			}
			for _, dir := range []string{b.dir, b.tmp, b.mirror} {
				must(t, os.Mkdir(dir, 0o700))
			}
			b.box = sandbox.New().Reading(b.mirror, tools.CLIConfig(t)).Writing(b.dir, b.tmp).With(map[string]string{
				"HOME": b.tmp, "TMPDIR": b.tmp, "CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": tools.CLIConfig(t),
			})
			b.box.Grace = time.Minute
			b.cli, err = engine.New(name, install.Binary{Path: b.program}, b.dir)
			must(t, err)
			test(t, b)
		})
	}
}

// use requires providers, and offers them in the bench's mirror.
func (b *bench) use(names ...string) {
	b.t.Helper()
	var required strings.Builder
	for _, name := range names {
		address, mirror := b.host+"/hashicorp/"+name, tools.Mirror(b.t)
		if name == "six" {
			address, mirror = provider6.Address, sixMirror
		}
		found, err := filepath.Glob(filepath.Join(mirror, address, "*", runtime.GOOS+"_"+runtime.GOARCH))
		if err != nil || len(found) != 1 {
			b.t.Fatalf("the mirror has %d packages of %s: %v", len(found), address, err)
		}
		link := filepath.Join(b.mirror, strings.TrimPrefix(found[0], mirror))
		must(b.t, os.MkdirAll(filepath.Dir(link), 0o700))
		must(b.t, os.Symlink(found[0], link))
		b.box = b.box.Reading(link)
		b.providers = append(b.providers, proxy.Provider{Address: address, Dir: link, Hash: "h1:" + name})
		required.WriteString(name + ` = { source = "` + address + `" }` + "\n")
	}
	b.write("providers.tf", "terraform {\nrequired_providers {\n"+required.String()+"}\n}\n")
}

func (b *bench) setenv(name, value string) {
	b.open[name] = value
	b.setSecret(name, value)
}

func (b *bench) setSecret(name, value string) { b.box = b.box.With(map[string]string{name: value}) }

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name, content string) {
	b.t.Helper()
	must(b.t, os.MkdirAll(filepath.Dir(b.path(name)), 0o700))
	must(b.t, os.WriteFile(b.path(name), []byte(content), 0o600))
}

// read returns "" for a file that is missing.
func (b *bench) read(name string) string {
	content, _ := os.ReadFile(b.path(name))
	return string(content)
}

func (b *bench) init(box sandbox.Sandbox) {
	b.t.Helper()
	must(b.t, b.cli.Init(b.t.Context(), box, b.mirror, "", nil))
}

// types finds them as the runner does.
func (b *bench) types() []string {
	b.t.Helper()
	tree, err := tfconfig.LoadTree(b.dir, ".", filepath.Base(b.program) == "tofu")
	must(b.t, err)
	state, err := engine.ParseState([]byte(b.read(stateFile)))
	if err != nil {
		return tree.Types() // Nothing has been applied.
	}
	return append(tree.Types(), state.Types()...)
}

func (b *bench) session(ctx context.Context) *proxy.Session {
	b.t.Helper()
	// The scope leaves out the code and the files, which makes the cache's task harder.
	s, err := shared.Open(ctx, proxy.Run{
		Providers: b.providers, Sandbox: b.box, Dir: b.dir, Sockets: b.tmp, Types: b.types(), SchemaEnv: b.open, Scope: b.dir,
	})
	must(b.t, err)
	b.t.Cleanup(s.Close)
	return s
}

// accelerate opens a session that serves every provider, and returns the engine's box.
func (b *bench) accelerate(ctx context.Context) (*proxy.Session, sandbox.Sandbox) {
	b.t.Helper()
	s := b.session(ctx)
	same(b.t, "the providers that are not served", nil, s.Skipped(), cmpopts.EquateEmpty())
	return s, b.box.With(s.Env())
}

func (b *bench) command(planFile string) engine.Command {
	return engine.Command{PlanFile: filepath.Join(b.tmp, planFile), Stream: &engine.Stream{Log: func(string) {}}}
}

func (b *bench) plan(box sandbox.Sandbox) {
	b.t.Helper()
	_, err := b.cli.Plan(b.t.Context(), box, b.command("plan"))
	must(b.t, err)
}

func (b *bench) apply(ctx context.Context, box sandbox.Sandbox) error {
	return b.cli.Apply(ctx, box, b.command("plan"))
}

// journal returns and forgets what each process of the six provider has done, by its pid.
func (b *bench) journal() map[string][]string {
	b.t.Helper()
	events := map[string][]string{}
	for line := range strings.Lines(b.read(provider6.Journal)) {
		pid, event, _ := strings.Cut(strings.TrimSpace(line), " ")
		events[pid] = append(events[pid], event)
	}
	must(b.t, os.RemoveAll(b.path(provider6.Journal)))
	return events
}
