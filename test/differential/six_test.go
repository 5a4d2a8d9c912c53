package differential

import (
	"os"
	"strings"
	"testing"
)

const sixProvider = `
provider "six" {
  token = "t"
  label = "first"
}
`

func file(kind, name, content string) string {
	return strings.NewReplacer("KIND", kind, "NAME", name, "CONTENT", content).Replace(`
resource "KIND" "NAME" {
  path    = "NAME.txt"
  content = "CONTENT"
}
`)
}

func TestProtocol6(t *testing.T) {
	onBothEngines(t, func(_ *testing.T, b *bench) {
		b.use("six")
		b.setenv("SIX_STRICT", "true")
		b.both(step{name: "create", changes: []string{"create six_file.a", "create six_file.b", "create output.labels"}, code: sixProvider + `
terraform {
  provider_meta "six" { module = "test" }
}
ephemeral "six_text" "token" { size = 3 }
provider "six" {
  alias = "second"
  token = ephemeral.six_text.token.text
  label = "second"
}
data "six_text" "t" { size = 2 }
resource "six_file" "b" {
  provider = six.second
  path     = "b.txt"
  content  = provider::six::upper(data.six_text.t.text)
}
output "labels" {
  value = [six_file.a.label, six_file.b.label, six_file.b.content]
  precondition {
    condition     = [six_file.a.label, six_file.b.label, six_file.b.content] == ["first", "second", "XX"]
    error_message = "The aliases share a process."
  }
}` + file("six_file", "a", "warn")})
		b.write("b.txt", "tampered")
		b.both(step{name: "drift", changes: []string{"update six_file.b"}})
		b.both(step{name: "destroy", destroy: true, changes: []string{"delete six_file.a", "delete six_file.b", "delete output.labels"}})
	})
}

func TestRefactoring(t *testing.T) {
	onBothEngines(t, func(_ *testing.T, b *bench) {
		b.use("six")
		b.write("a.txt", "1")
		b.both(step{name: "import", changes: []string{"import six_file.a", "create six_file.b"}, code: sixProvider + `
import {
  to = six_file.a
  id = "a.txt"
}` + file("six_file", "a", "1") + file("six_file", "b", "2")})

		b.both(step{name: "move to another type, and forget", changes: []string{"move six_note.a", "forget six_file.b"}, code: sixProvider + `
moved {
  from = six_file.a
  to   = six_note.a
}
removed {
  from = six_file.b
  lifecycle { destroy = false }
}` + file("six_note", "a", "1")})

		code := sixProvider + file("six_file", "c", "3")
		b.planBoth(step{name: "a type that is only in the state", code: code, changes: []string{"delete six_note.a", "create six_file.c"}})
		b.write(stateFile, strings.Replace(b.read(stateFile), `"schema_version"`, `"deposed":"00000001","schema_version"`, 1))
		b.both(step{name: "a type that has only a deposed object", changes: []string{"delete six_note.a", "create six_file.c"}})
	})
}

func TestInvalidAfterValid(t *testing.T) {
	onBothEngines(t, func(t *testing.T, b *bench) {
		b.use("six")
		b.write("for-provider", "ok")
		b.write("for-none", "ok")
		b.planBoth(step{name: "valid", code: `
provider "six" {
  token = "t"
  needs = "for-provider"
}
resource "six_file" "none" {
  count = 0
  path  = "none.txt"
  needs = "for-none"
}`})
		b.write("for-provider", "no")
		b.planBoth(step{name: "the provider's file has changed", fails: "for-provider is not ok"})
		b.write("for-provider", "ok")
		must(t, os.Remove(b.path("for-none")))
		b.planBoth(step{name: "the file of a resource with no instances is gone", fails: "for-none is not ok"})

		for _, s := range []step{
			{name: "a misspelt type", code: `resource "six_fil" "a" {}`, fails: `Did you mean "six_file"?`},
			{name: "a misspelt prefix", code: `resource "sex_note" "a" { provider = six }`, fails: `Did you mean "six_note"?`},
			{name: "a data source as a resource", code: `resource "six_text" "a" {}`, fails: "Did you intend"},
			{name: "an unknown argument", code: `resource "six_file" "a" { paht = "a" }`, fails: `Did you mean "path"?`},
		} {
			s.code = sixProvider + s.code
			b.planBoth(s)
		}
	})
}

func TestSchemasFollowTheEnvironment(t *testing.T) {
	onBothEngines(t, func(_ *testing.T, b *bench) {
		b.use("six")
		extra := sixProvider + file("six_extra", "a", "1")
		b.planBoth(step{name: "without the variable", code: extra, fails: "does not support"})
		b.setSecret("SIX_EXTRA", "false")
		b.planBoth(step{name: "a secret's value is not its stand-in's", fails: "does not support"})
		b.setenv("SIX_EXTRA", "true")
		b.planBoth(step{name: "with the variable", changes: []string{"create six_extra.a"}})
		b.setSecret("SIX_TOKEN", "secret")
		b.planBoth(step{name: "a secret makes an argument optional", code: file("six_extra", "a", "1"), changes: []string{"create six_extra.a"}})
		b.setenv("SIX_WARN", "true")
		b.planBoth(step{name: "a schema with a warning", changes: []string{"create six_extra.a"}})
	})
}
