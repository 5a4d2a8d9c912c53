// Package suite holds the small helpers that several end-to-end suites share. Package harness starts their clusters.
package suite

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

// Content returns the content of a file, or "" if the file does not exist.
func Content(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// RepoFile returns a file of this repository, with Unix line endings. The path starts at the top of the checkout.
func RepoFile(t *testing.T, path string) string {
	t.Helper()
	root, err := tools.ModuleRoot()
	h.Must(t, err)
	data, err := os.ReadFile(filepath.Join(root, path))
	h.Must(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// ApplyExample applies a file from examples/, after replacing its placeholders as a user would. The replacements
// are pairs of old and new text, and each old text must be in the file.
func ApplyExample(t *testing.T, n *h.Tenant, name string, replacements ...string) {
	t.Helper()
	manifests := RepoFile(t, "examples/"+name)
	for i := 0; i < len(replacements); i += 2 {
		h.Contains(t, manifests, replacements[i])
	}
	h.Must(t, n.Apply(strings.NewReplacer(replacements...).Replace(manifests)))
}

// ContainsAll reports whether text contains every part.
func ContainsAll(text string, parts ...string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// Lacks fails the test if text contains any of the parts.
func Lacks(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if before, _, found := strings.Cut(text, part); found {
			// The text can be a whole log, so quote it from the line of the match.
			t.Errorf("%q is in %s: %.2000s", part, what, text[strings.LastIndex(before, "\n")+1:])
		}
	}
}

// Says returns a module that needs no provider, and whose output "says" is text.
func Says(text string) string {
	return fmt.Sprintf(`
resource "terraform_data" "d" { input = %q }
output "says" { value = terraform_data.d.output }
`, text)
}

// WithFiles sets a Workspace's spec.forProvider.files.
func WithFiles(files map[string]string) h.Edit {
	return h.With(func(p *v1beta1.WorkspaceParameters) { p.Files = files })
}

// Destroy deletes a Workspace, and waits until it is gone.
func Destroy(n *h.Tenant, name string) {
	n.Delete(name)
	n.Gone(name)
}

// Admins returns a copy of a tenant that works in the provider's namespace, as an administrator does.
func Admins(n *h.Tenant) *h.Tenant {
	admins := *n
	admins.Namespace = controlplane.Namespace
	return &admins
}
