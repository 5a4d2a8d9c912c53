package redact

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func TestSecretsThatAreWrittenOutAreUnset(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"by name":               {"p {\n secret_key = \"abc\"\n region = \"r\"\n}\n", "p {\n secret_key = null\n region = \"r\"\n}\n"},
		"in an object":          {`h = { "Authorization" = "Bearer x", Accept = "y" }`, `h = { "Authorization" = null, Accept = "y" }`},
		"a whole object":        {`credentials = { token = "x" }`, `credentials = null`},
		"in a heredoc":          {"token = <<E\nx\nE\nb = 1\n", "token = null\nb = 1\n"},
		"in a URL":              {`address = "https://me:pw@host/x"`, `address = null`},
		"a sensitive default":   {"variable \"x\" {\n sensitive = true\n default = \"d\"\n}\n", "variable \"x\" {\n sensitive = true\n default = null\n}\n"},
		"a known value":         {`id = "pre-known-value"`, `id = null`},
		"not a reference":       {`token = var.token`, `token = var.token`},
		"not a file's path":     {`credentials = file("gcp.json")`, `credentials = file("gcp.json")`},
		"not a backend's place": {"key = \"a\"\nsecret_suffix = \"b\"\nhash_key = \"c\"\n", "key = \"a\"\nsecret_suffix = \"b\"\nhash_key = \"c\"\n"},
	} {
		t.Run(name, func(t *testing.T) {
			file, diags := hclsyntax.ParseConfig([]byte(tc.text), "", hcl.InitialPos)
			if diags.HasErrors() {
				t.Fatal(diags)
			}
			var s Scrubber
			s.Add("known-value")
			if got := string(Unset([]byte(tc.text), s.Settings(file.Body.(*hclsyntax.Body)))); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
