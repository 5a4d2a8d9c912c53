package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

func TestInlineFormatsAndFiles(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n := h.Shared(t).Tenant(t)
		n.Workspace("db", h.Engine(engine), h.Inline(byteOrderMark+strings.ReplaceAll(suite.Says("из HCL"), "\n", "\r\n")))
		h.Equal(t, "HCL", outputsOf(applied(t, n, "db")), texts{"says": "из HCL"})

		n.Edit("db", h.With(func(p *params) { p.InlineFormat = v1beta1.FileFormatJSON }),
			h.Inline(byteOrderMark+`{"module": {"net": {"source": "./modules/net"}}, "output": {"says": {"value": "${module.net.says}"}}}`),
			suite.WithFiles(texts{
				"modules/net/main.tf": suite.Says("from a child"),
				"note.tf":             `output "note" { value = file("my notes/説明.txt") }`,
				"my notes/説明.txt":     "one\r\ntwo",
			}))
		h.Equal(t, "JSON and files", outputsOf(applied(t, n, "db")), texts{"says": "from a child", "note": "one\r\ntwo"})

		n.Edit("db", h.Inline(""), suite.WithFiles(texts{"only.tf": suite.Says("files alone")}))
		h.Equal(t, "no earlier file is left", outputsOf(applied(t, n, "db")), texts{"says": "files alone"})
	})
}

func TestGitBranchIsFollowed(t *testing.T) {
	t.Parallel()
	repo := origin.NewGit(t)
	n := h.Shared(t).Tenant(t)
	first := repo.Commit(texts{"envs/prod/main.tf": suite.Says("one"), "README.md": "Modules."})
	module := []h.Edit{h.Remote("git::" + repo.URL() + "?ref=main"), withEntrypoint("envs/prod")}
	n.Workspace("db", module...)
	n.Workspace("pinned", append(module, h.With(func(p *params) { p.RemotePullPolicy = v1beta1.RemotePullIfNotPresent }))...)
	h.Equal(t, "revision", applied(t, n, "db").Status.AtProvider.Revision, "main@sha1:"+first)
	applied(t, n, "pinned")

	fetches := repo.Fetches()
	repo.Commit(texts{"README.md": "Our modules.", "envs/test/main.tf": suite.Says("elsewhere")})
	h.Eventually(t, "the unrelated commit to be fetched", func() bool { return repo.Fetches() > fetches })

	third := repo.Commit(texts{"envs/prod/main.tf": suite.Says("two")})
	ws := n.OutputIs("db", "says", "two")
	h.Equal(t, "revision", ws.Status.AtProvider.Revision, "main@sha1:"+third)
	lastRun(t, n, ws)
	var history []string
	for _, r := range n.Runs("db") {
		history = append(history, fmt.Sprint(r.Spec.Type, " ", r.Spec.Trigger, " ", strings.TrimPrefix(r.Status.Revision, "main@sha1:")))
	}
	h.Equal(t, "Runs, with none for the unrelated commit", history,
		[]string{"Plan Inputs " + first, "Apply Inputs " + first, "Plan Source " + third, "Apply Source " + third})

	// Even new inputs do not move a pinned Workspace.
	n.Edit("pinned", suite.WithFiles(texts{"more.tf": `output "more" { value = "laid over" }`}))
	ws = applied(t, n, "pinned")
	h.Equal(t, "the pinned outputs", outputsOf(ws), texts{"says": "one", "more": "laid over"})
	h.Equal(t, "the pinned revision", ws.Status.AtProvider.Revision, "main@sha1:"+first)
}

func TestSiblingAndPrivateNestedModules(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		root, nested := origin.NewGit(t), origin.NewGit(t)
		root.RequireAuth("robot", "root-t0ken")
		nested.RequireAuth("robot", "nested/t0ken@")
		nested.Commit(texts{"net/main.tf": suite.Says("nested")})
		root.Commit(texts{"shared/main.tf": suite.Says("sibling"), "app/main.tf": fmt.Sprintf(`
module "shared" { source = "../shared" }
module "net" { source = "git::%s//net?ref=main" }
output "says" { value = "${module.shared.says} and ${module.net.says}" }`, nested.URL())})

		n := h.Shared(t).Tenant(t)
		config := n.Config("git", v1beta1.ProviderConfigSpec{
			Credentials: []v1beta1.Credential{credentialFile(n, ".git-credentials", root.Credentials()+nested.Credentials())},
		})
		n.Workspace("db", config, h.Engine(engine), h.Remote("git::"+root.URL()+"//app"))
		h.Equal(t, "the output", h.Output(applied(t, n, "db"), "says"), "sibling and nested")

		root.Commit(texts{"shared/main.tf": suite.Says("a changed sibling")})
		n.OutputIs("db", "says", "a changed sibling and nested")
	})
}

// useRegistry returns the edit that reaches a private registry.
func useRegistry(n *h.Tenant, registry *origin.Registry) h.Edit {
	registry.RequireToken("registry-t0ken")
	return n.Config("registry", v1beta1.ProviderConfigSpec{
		Credentials: []v1beta1.Credential{credentialFile(n, ".terraformrc", byteOrderMark+registry.CLIConfig())},
		Env:         []v1beta1.ConfigEnvVar{{Name: "TF_TOKEN_" + strings.ReplaceAll(origin.RegistryHost, ".", "_"), Value: "registry-t0ken"}},
	})
}

func TestRegistryVersionStaysUntilItsConstraintChanges(t *testing.T) {
	t.Parallel()
	registry := origin.NewRegistry(t)
	publish := func(version string) string {
		return registry.Publish("acme/db/any", version, texts{"main.tf": suite.Says("release " + version)})
	}
	constraint := func(c string) h.Edit { return h.With(func(p *params) { p.ModuleVersion = c }) }
	publish("1.0.0")
	publish("2.0.0")
	n := h.Shared(t).Tenant(t)
	n.Workspace("db", useRegistry(n, registry), h.Remote(publish("1.1.0")), constraint("~> 1.0"))
	expect := func(version string) {
		t.Helper()
		ws := applied(t, n, "db")
		h.Equal(t, "revision", ws.Status.AtProvider.Revision, version)
		h.Equal(t, "the output", h.Output(ws, "says"), "release "+version)
	}
	expect("1.1.0")

	publish("1.2.0")
	staysApplied(t, n, "db")
	n.Edit("db", withEnv(v1beta1.EnvVar{Name: "UNRELATED", Value: "edit"}))
	expect("1.1.0")

	n.Edit("db", constraint(">= 1.1, < 2.0"))
	expect("1.2.0")
}

func TestNestedRegistryModulesComeAndGo(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		registry := origin.NewRegistry(t)
		calls := func(address, version string) string {
			return fmt.Sprintf("module \"m\" {\n  source  = %q\n  version = %q\n}\noutput \"says\" { value = module.m.says }\n", address, version)
		}
		inner := registry.Publish("acme/inner/any", "1.0.0", texts{"main.tf": suite.Says("inner one")})
		registry.Publish("acme/inner/any", "2.0.0", texts{"main.tf": suite.Says("inner two")})
		outer := registry.Publish("acme/outer/any", "1.0.0", texts{"main.tf": calls(inner, "~> 1.0")})
		registry.Publish("acme/outer/any", "2.0.0", texts{"main.tf": calls(inner, "~> 2.0")})

		n := h.Shared(t).Tenant(t)
		n.Workspace("db", useRegistry(n, registry), h.Engine(engine), h.Inline(calls(outer, "1.0.0")))
		h.Equal(t, "the output", h.Output(applied(t, n, "db"), "says"), "inner one")
		n.Edit("db", h.Inline(calls(outer, "2.0.0")))
		h.Equal(t, "the output", h.Output(applied(t, n, "db"), "says"), "inner two")

		n.Edit("db", h.Inline(`output "says" { value = "no calls" }`))
		ws := applied(t, n, "db")
		h.Equal(t, "the output", h.Output(ws, "says"), "no calls")
		h.Equal(t, "resourceCount", ws.Status.AtProvider.ResourceCount, 0)
	})
}

// checkSourceIsFollowed publishes a module twice, and checks that a Workspace applies each version. The publish function returns the
// module's address, and text that the revision must contain.
func checkSourceIsFollowed(t *testing.T, n *h.Tenant, publish func(files texts) (address, revision string), edits ...h.Edit) {
	t.Helper()
	address, revision := publish(texts{"db/main.tf": suite.Says("one")})
	n.Workspace("archive", append(edits, h.Remote(address), withEntrypoint("db"))...)
	ws := applied(t, n, "archive")
	h.Equal(t, "the output", h.Output(ws, "says"), "one")
	h.Contains(t, ws.Status.AtProvider.Revision, revision)

	_, revision = publish(texts{"db/main.tf": suite.Says("two")})
	next := n.OutputIs("archive", "says", "two").Status.AtProvider.Revision
	h.Contains(t, next, revision)
	if next == ws.Status.AtProvider.Revision {
		t.Errorf("the revision is still %s", next)
	}
}

func TestHTTPArchiveIsFollowed(t *testing.T) {
	t.Parallel()
	web := origin.NewHTTP(t)
	web.RequireAuth("robot", "web-t0ken")
	n := h.Shared(t).Tenant(t)
	checkSourceIsFollowed(t, n, func(files texts) (string, string) {
		return strings.Replace(web.Put("db.tar.gz", origin.TarGz(t, files)), "://", "://robot:web-t0ken@", 1), "etag:"
	})
	h.Equal(t, "remoteSource", n.Get("archive").Status.AtProvider.RemoteSource, "http://"+web.Host()+"/db.tar.gz")
}

func TestOCITagIsFollowed(t *testing.T) {
	t.Parallel()
	registry := origin.NewOCI(t)
	checkSourceIsFollowed(t, h.Shared(t).Tenant(t), func(files texts) (string, string) {
		return registry.URL("acme/db") + "?tag=stable", "stable@" + registry.Push("acme/db", "stable", files)
	})
}
