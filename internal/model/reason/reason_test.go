package reason

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// declared returns the value of every constant in reason.go, which has to equal its name.
func declared(t *testing.T) []string {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "reason.go", nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			name := spec.Names[0].Name
			if value := spec.Values[0].(*ast.BasicLit).Value; value != strconv.Quote(name) {
				t.Errorf("the reason %s has the value %s", name, value)
			}
			names = append(names, name)
		}
	}
	return names
}

func TestTheTroubleshootingPageExplainsEveryReasonAndNoOther(t *testing.T) {
	page, err := os.ReadFile("../../../docs/troubleshooting.md")
	if err != nil {
		t.Fatal(err)
	}
	var explained []string
	for _, entry := range regexp.MustCompile(`(?m)^### (.*)\n\n[^#\n]`).FindAllStringSubmatch(string(page), -1) {
		explained = append(explained, entry[1])
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(declared(t))), slices.Sorted(slices.Values(explained))); diff != "" {
		t.Errorf("docs/troubleshooting.md has other entries than there are reasons (-reasons +entries):\n%s", diff)
	}
}
