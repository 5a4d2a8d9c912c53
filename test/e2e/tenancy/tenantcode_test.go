package tenancy

import (
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

func TestTenantCodeNeedsAGrantThatAllowsIt(t *testing.T) {
	t.Parallel()
	always := func(edit h.Edit) func(*h.Tenant) h.Edit { return func(*h.Tenant) h.Edit { return edit } }
	file := func(name, text string) func(*h.Tenant) h.Edit {
		return func(n *h.Tenant) h.Edit {
			return n.Config("own", configSpec{Credentials: credentialFile(n, name, text)})
		}
	}
	own := func(spec configSpec) func(*h.Tenant) h.Edit {
		return func(n *h.Tenant) h.Edit { return n.Config("own", spec) }
	}
	for _, row := range []struct {
		named string
		edit  func(*h.Tenant) h.Edit
		says  string

		// fetched means that the provider has to fetch the module before it can tell that this is tenant code.
		fetched bool
	}{
		{named: "an inline module", edit: always(h.Inline(suite.Says("inline"))), says: "inline"},
		{named: "files", edit: always(suite.WithFiles(texts{"word.txt": "laid over"})), says: "laid over"},
		{named: "applyArgs, destroyArgs, initArgs, planArgs", says: "flag", edit: always(h.With(func(p *params) {
			p.InitArgs, p.PlanArgs = []string{"-upgrade"}, []string{"-var=word=flag"}
			p.ApplyArgs, p.DestroyArgs = []string{"-parallelism=1"}, []string{"-refresh=false"}
		}))},
		{named: "engineWorkspace", edit: always(h.With(func(p *params) { p.EngineWorkspace = "chosen" })), says: "published"},
		{named: "env AWS_ENDPOINT_URL", edit: always(withEnv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")), says: "published"},
		{named: "the configuration's resource block", edit: own(configSpec{Configuration: `resource "terraform_data" "more" {}`}), says: "published"},
		{named: "the credentials file more.tf", edit: file("more.tf", `resource "terraform_data" "more" {}`), says: "published"},
		{named: "the credentials file .tofurc", edit: file(".tofurc", "disable_checkpoint = true"), says: "published"},
		{named: "a credential in the place of the module's word.txt", edit: file("word.txt", "new"), says: "new", fetched: true},
		{named: "the variable GIT_PAGER, the variable LD_BIND_NOW", says: "published", edit: func(n *h.Tenant) h.Edit {
			config := n.Config("own", configSpec{Env: []v1beta1.ConfigEnvVar{{Name: "GIT_PAGER", Value: "cat"}}})
			return func(ws *v1beta1.Workspace) {
				config(ws)
				withEnv("LD_BIND_NOW", "1")(ws)
			}
		}},
	} {
		t.Run(row.named, func(t *testing.T) {
			t.Parallel()
			n, web := h.Shared(t).Stranger(t), origin.NewHTTP(t)
			module := web.Put("module.zip", origin.Zip(t, texts{"word.txt": "published", "main.tf": `
variable "word" { default = "" }
output "says" { value = coalesce(var.word, file("word.txt")) }`}))
			grant(t, n, "db", allowing("**"))
			n.Workspace("db", remote(module), h.WriteSecret("out"), row.edit(n))
			refused(t, n, "db", row.named, "spec.allowTenantCode")
			h.Equal(t, "fetched", web.Requests() > 0, row.fetched)

			grant(t, n, "db", withTenantCode(allowing("**")))
			// The status does not show an output that reads a credential file.
			h.Eventually(t, "the output "+row.says, func() bool { return n.Secret("out")["says"] == row.says })
		})
	}
}

func TestAnOwnConfigsSettingsAreNotTenantCode(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	_, module := publish(t, runsAtCreate(`test "$REGION $KEY $(cat key.ini)" = "north from-a-variable from-a-file"`)+`output "says" { value = terraform.workspace }`)
	grant(t, n, "db", policySpec{Modules: []string{module}})
	n.Workspace("db", remote(module), withEnv("REGION", "north"), h.With(func(p *params) { p.EngineWorkspace = "chosen" }), n.Config("own", configSpec{
		Configuration: "terraform { required_version = \">= 1.0\" }\nprovider \"terraform\" {}",
		Credentials:   credentialFile(n, "key.ini", "from-a-file"),
		Env:           secretEnv(n, "from-a-variable"),
	}))
	n.OutputIs("db", "says", "chosen")
}

func TestASharedConfigTakesVariablesAndTheEnvThatIsListed(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Stranger(t)
	_, module := publish(t, runsAtCreate(`test "$APP_REGION" = north`)+"variable \"word\" {}\noutput \"says\" { value = var.word }")
	spec := allowing(module)
	spec.Env = []string{"*"}
	grant(t, n, "db", spec)
	n.Workspace("db", remote(module), withEnv("TF_VAR_word", "hello"), withEnv("APP_REGION", "north"), withEnv("PATH", "."))
	refused(t, n, "db", "does not allow env PATH under")

	n.Edit("db", h.With(func(p *params) { p.Env = p.Env[:2] }))
	n.OutputIs("db", "says", "hello")
}
