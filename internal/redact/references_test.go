package redact

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

func TestValuesThatASecretRefersToAreUnset(t *testing.T) {
	// Each "hush" has to become null, and all else has to stay.
	for name, tc := range map[string]struct{ text, other string }{
		"a local":               {text: `locals { a = "hush" }; locals { r = "r" }; provider "p" {; token = local.a; region = local.r; }`},
		"a variable's default":  {text: `variable "a" { default = "hush" }; provider "p" { password = base64decode(var.a) }`},
		"a chain, and a circle": {text: `locals {; a = [local.b, local.a]; b = local["c"]; c = "hush"; }; provider "p" { token = "x-${local.a[0]}" }`},
		"one item of an object": {text: `locals { a = { b = "hush", r = "r" } }; provider "p" { h = { Authorization = local.a.b } }`},
		"a URL's password":      {text: `locals {; a = "hush"; u = "u"; h = "h"; }; provider "p" { url = "https://${local.u}:${local.a}@${local.h}" }`},
		"a loop":                {text: `locals { a = "hush" }; provider "p" {; dynamic "d" {; for_each = [local.a]; content { token = d.value }; }; }`},
		"the module's setting":  {text: `locals { a = "hush" }`, other: `locals { b = local.a }; provider "p" { token = local.b }`},
		"not a file's path":     {text: `locals { a = "gcp.json" }; provider "p" { credentials = file(local.a) }`},
		"not another's loop":    {text: `locals { a = "r" }`, other: `module "a" { for_each = local.a }; module "b" { token = each.value }`},
	} {
		t.Run(name, func(t *testing.T) {
			text := strings.ReplaceAll(tc.text, ";", "\n")
			other, err := tfconfig.ParseFile("main.tf", []byte(strings.ReplaceAll(tc.other, ";", "\n")))
			if err != nil {
				t.Fatal(err)
			}
			got, names, err := UnsetSources([]byte(text), other)
			diff := cmp.Diff(strings.ReplaceAll(text, `"hush"`, "null"), string(got))
			if err != nil || diff != "" || len(names) != strings.Count(text, "hush") {
				t.Errorf("error %v, names %v (-want +got):\n%s", err, names, diff)
			}
		})
	}
}
