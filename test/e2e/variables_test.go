package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

// Each layer sets its own variable and the variables of all stronger layers, so each variable must end up with
// its own layer's value.
func TestVariablePrecedence(t *testing.T) {
	t.Parallel()
	layers := []string{"config_env", "env", "tfvars", "auto", "vars", "module_file", "secret_file", "configmap_file", "varmap"}
	from := func(layer string) texts {
		values, reached := texts{}, false
		for _, name := range layers {
			reached = reached || name == layer
			if reached {
				values[name] = layer
			}
		}
		return values
	}
	asHCL := func(layer string) string {
		var text strings.Builder
		for name, value := range from(layer) {
			fmt.Fprintf(&text, "%s = %q\r\n", name, value)
		}
		return byteOrderMark + text.String()
	}
	asJSON := func(layer string) string {
		text, err := json.Marshal(from(layer))
		h.Must(t, err)
		return string(text)
	}

	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n := h.Shared(t).Tenant(t)
		var config v1beta1.ProviderConfigSpec
		var env []v1beta1.EnvVar
		var vars []v1beta1.Var
		types, want := texts{}, texts{}
		for _, name := range layers {
			types[name], want[name] = "string", name
			config.Env = append(config.Env, v1beta1.ConfigEnvVar{Name: "TF_VAR_" + name, Value: "config_env"})
		}
		for name, value := range from("env") {
			env = append(env, v1beta1.EnvVar{Name: "TF_VAR_" + name, Value: value})
		}
		for name, value := range from("vars") {
			vars = append(vars, v1beta1.Var{Key: name, Value: &value})
		}
		n.SetSecret("in", texts{"vars": byteOrderMark + asJSON("secret_file") + "\r\n"})
		n.SetConfigMap("in", texts{"vars": asHCL("configmap_file")})
		n.Workspace("db", h.Engine(engine), h.Inline(echoModule(types)), h.WriteSecret("out"),
			n.Config("own", config), withEnv(env...), withVars(vars...), withVarMap(asJSON("varmap")),
			suite.WithFiles(texts{"terraform.tfvars": asHCL("tfvars"), "a.auto.tfvars.json": asJSON("auto"), "envs/prod.json": byteOrderMark + asJSON("module_file")}),
			withVarFiles(
				v1beta1.VarFile{Source: v1beta1.VarFileSourceModule, Path: "envs/prod.json"},
				v1beta1.VarFile{Source: v1beta1.VarFileSourceSecretKey, SecretKeyRef: keyRef("in", "vars"), Format: v1beta1.FileFormatJSON},
				v1beta1.VarFile{Source: v1beta1.VarFileSourceConfigMapKey, ConfigMapKeyRef: keyRef("in", "vars")},
			))
		applied(t, n, "db")
		h.Equal(t, "the layer that won each variable", n.Secret("out"), want)
	})
}

func TestVariablesKeepTheirTypesAndTheirText(t *testing.T) {
	t.Parallel()
	const awkward = " \"quoted\" \\n ${var.x} %{if} $${y} <a&b> # 日本語 🙂\r\n\tEOT\n"
	vars := map[string]struct{ kind, value, want string }{
		"text":      {"string", awkward, `" \"quoted\" \\n ${var.x} %{if} $${y} \u003ca\u0026b\u003e # 日本語 🙂\r\n\tEOT\n"`},
		"empty":     {"string", "", `""`},
		"zeros":     {"string", "007", `"007"`},
		"word_null": {"string", "null", `"null"`},
		"untyped":   {"", `["a"]`, `"[\"a\"]"`},
		"number":    {"number", "1.5", `1.5`},
		"large":     {"number", "9007199254740993", `9007199254740993`},
		"flag":      {"bool", "false", `false`},
		"list":      {"list(number)", "[1,\r\n 2]", `[1,2]`},
		"set":       {"set(string)", `["b", "a", "b"]`, `["a","b"]`},
		"map":       {"map(string)", `{"a b": "c"}`, `{"a b":"c"}`},
		"object":    {"object({ a = bool, b = optional(number, 3) })", `{ a = true }`, `{"a":true,"b":3}`},
		"anything":  {"any", `{ a = [1, "x"] }`, `{"a":[1,"x"]}`},
	}
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		const mapped = `{"n":[1,2.5,true,null],"s":"${not.a.template}"}`
		types, want := texts{"mapped": "any"}, texts{"mapped": mapped}
		edits := []h.Edit{h.Engine(engine), withVarMap(`{"mapped":` + mapped + `}`), h.WriteSecret("out")}
		for name, v := range vars {
			types[name], want[name] = v.kind, v.want
			edits = append(edits, h.Var(name, v.value))
		}
		n := h.Shared(t).Tenant(t)
		n.Workspace("db", append(edits, h.Inline(echoModule(types)))...)
		got := texts{}
		for name, value := range applied(t, n, "db").Status.AtProvider.Outputs {
			got[name] = string(value.Raw)
		}
		h.Equal(t, "outputs", got, want)
		h.Equal(t, "the text in the Secret", n.Secret("out")["text"], awkward)
	})
}

func TestUndeclaredNamesInVarMapAreRefusedButNeverStopADestroy(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	ignore := func(on bool) h.Edit { return h.With(func(p *params) { p.IgnoreUndeclaredVariables = on }) }
	refused := func(says ...string) {
		t.Helper()
		h.Equal(t, "the reason", n.Phase("db", v1beta1.PhaseBlocked, says...).Status.AtProvider.Reason, string(reason.InvalidSpec))
	}
	n.Workspace("db", withVarMap(`{"sise": 50}`), h.Inline(`
variable "size" { default = 10 }
variable "disk" {
  type    = object({ kind = optional(string, "hdd") })
  default = {}
}
resource "terraform_data" "d" { input = [var.size, var.disk.kind] }`))
	refused(`no variable "sise": did you mean "size"?`, "ignoreUndeclaredVariables")
	n.Edit("db", withVarMap(`{"disk": {"knid": "ssd"}}`))
	refused(`var.disk has no attribute "knid": did you mean "kind"?`)

	n.Edit("db", ignore(true))
	applied(t, n, "db")
	applies := func() int {
		return len(slices.DeleteFunc(n.Runs("db"), func(r v1beta1.Run) bool { return r.Spec.Type != v1beta1.RunApply }))
	}
	h.Eventually(t, "the Run of the apply", func() bool { return applies() == 1 })
	n.Edit("db", ignore(false))
	refused("knid")
	n.Edit("db", ignore(true))
	applied(t, n, "db")
	h.Equal(t, "applies, after the field was set again", applies(), 1)

	n.Edit("db", ignore(false))
	refused("knid")
	h.Contains(t, storedState(t, n, "db"), "hdd")
	suite.Destroy(n, "db")
}

// The next routine check is minutes away, so only a watch can bring these changes.
func TestChangedReferencesReplanAtOnce(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	want := texts{}
	set := func(name, value string) {
		data := texts{"value": value, "file": fmt.Sprintf("%s = %q", name, value)}
		want[name] = value
		if strings.HasPrefix(name, "secret") {
			n.SetSecret(name, data)
		} else {
			n.SetConfigMap(name, data)
		}
	}
	types := texts{"secret-var": "", "plain-var": "", "secret-file": "", "plain-env": "", "secret-config": ""}
	for name := range types {
		set(name, "first of "+name)
	}
	n.Workspace("db", h.Inline(echoModule(types)), h.WriteSecret("out"),
		n.SharedConfig(v1beta1.ProviderConfigSpec{Env: []v1beta1.ConfigEnvVar{
			{Name: "TF_VAR_secret-config", SecretKeyRef: configRef(n.Namespace, "secret-config", "value")},
		}}),
		withVars(
			v1beta1.Var{Key: "secret-var", SecretKeyRef: keyRef("secret-var", "value")},
			v1beta1.Var{Key: "plain-var", ConfigMapKeyRef: keyRef("plain-var", "value")},
		),
		withVarFiles(v1beta1.VarFile{Source: v1beta1.VarFileSourceSecretKey, SecretKeyRef: keyRef("secret-file", "file")}),
		withEnv(v1beta1.EnvVar{Name: "TF_VAR_plain-env", ConfigMapKeyRef: keyRef("plain-env", "value")}))
	applied(t, n, "db")
	h.Equal(t, "outputs", n.Secret("out"), want)

	for name := range types {
		set(name, "second of "+name)
		h.Eventually(t, "the change of "+name, func() bool { return n.Secret("out")[name] == want[name] })
		applied(t, n, "db")
	}
}

func TestEphemeralVariableReachesTheApplyButNotTheState(t *testing.T) {
	t.Parallel()
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n, seen := h.Shared(t).Tenant(t), filepath.Join(t.TempDir(), "seen")
		n.SetSecret("in", texts{"token": "fleeting-t0ken"})
		n.Workspace("db", h.Engine(engine), withVars(v1beta1.Var{Key: "token", SecretKeyRef: keyRef("in", "token")}), h.Inline(fmt.Sprintf(`
variable "token" {
  type      = string
  ephemeral = true
}
resource "terraform_data" "d" {
  provisioner "local-exec" { command = "printf ${var.token} > '%s'" }
}`, seen)))
		applied(t, n, "db")
		h.Equal(t, "what the provisioner saw", suite.Content(seen), "fleeting-t0ken")
		suite.Lacks(t, "the state", storedState(t, n, "db"), "fleeting-t0ken")
		suite.Destroy(n, "db")
	})
}

func TestArgs(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	path, module := managedFile(t)
	out := filepath.Join(t.TempDir(), "plan")
	n.Workspace("db", module, suite.WithFiles(texts{"prod.tfvars": `text = "from a file"`, "more.tf": `
variable "in_use" { default = "yes" }
resource "terraform_data" "other" {}
locals { guard = tobool(var.in_use == "yes" ? "true" : var.in_use) }`}), h.With(func(p *params) {
		p.InitArgs = []string{"-upgrade", "-input=false"}
		p.PlanArgs = []string{"-out=" + out, "-var-file", "prod.tfvars", "--parallelism=1"}
		p.ApplyArgs = []string{"-auto-approve", "-target=local_file.f", "-lock-timeout=30s"}
	}))
	h.Equal(t, "resources, with -target", applied(t, n, "db").Status.AtProvider.ResourceCount, 1)
	h.Equal(t, "the file, with -var-file", suite.Content(path), "from a file")
	h.Equal(t, "the file that -out names", suite.Content(out), "")

	n.Edit("db", h.With(func(p *params) {
		p.PlanArgs, p.ApplyArgs = []string{"-var=text=a=b c"}, nil
		p.DestroyArgs = []string{"-var", "in_use=from destroyArgs"}
	}))
	h.Equal(t, "resources", applied(t, n, "db").Status.AtProvider.ResourceCount, 2)
	h.Equal(t, "the file, with -var", suite.Content(path), "a=b c")

	// The module fails on that value, which shows that only the destroy gets it.
	n.Delete("db")
	n.Phase("db", v1beta1.PhaseFailed, "from destroyArgs")
	n.Edit("db", h.With(func(p *params) { p.DestroyArgs = []string{"-refresh=false"} }))
	n.Gone("db")
	h.Equal(t, "the file", suite.Content(path), "")
}

func TestAnUndeclaredNameInAVarFileIsAWarningInTheStatus(t *testing.T) {
	t.Parallel()
	n := h.Shared(t).Tenant(t)
	n.SetConfigMap("settings", map[string]string{"db.tfvars": "sise = 50"})
	n.Workspace("db", h.Inline(`variable "size" { default = 10 }`), h.With(func(p *params) {
		p.VarFiles = []v1beta1.VarFile{{Source: v1beta1.VarFileSourceConfigMapKey, ConfigMapKeyRef: keyRef("settings", "db.tfvars")}}
	}))
	h.Contains(t, strings.Join(n.Ready("db").Status.AtProvider.Warnings, " "), `"sise"`, `did you mean "size"?`)

	n.SetConfigMap("settings", map[string]string{"db.tfvars": "size = 50"})
	n.Until("db", "the warning to go", func(ws *v1beta1.Workspace) bool { return len(ws.Status.AtProvider.Warnings) == 0 })
}
