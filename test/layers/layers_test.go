// Package layers checks what the bottom layers link, directly or not. The depguard rules in
// .golangci.yml see only direct imports.
package layers

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTheBottomLayersLinkNoHeavyModules(t *testing.T) {
	for layer, banned := range map[string][]string{
		"model":  {"github.com/aws/", "k8s.io/", "github.com/crossplane/"},
		"decide": {"github.com/aws/"},
	} {
		t.Run(layer, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-deps", "-f", "{{.ImportPath}}", "../../internal/"+layer+"/...")
			out, err := cmd.CombinedOutput()
			if err != nil || !strings.Contains(string(out), "/internal/"+layer+"/") {
				t.Fatalf("cannot list the packages: %v\n%s", err, out)
			}
			for _, part := range banned {
				for pkg := range strings.Lines(string(out)) {
					if strings.Contains(pkg, part) {
						t.Errorf("internal/%s links %s", layer, strings.TrimSpace(pkg))
						break
					}
				}
			}
		})
	}
}
