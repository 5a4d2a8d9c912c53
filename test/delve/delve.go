// Package delve drives Delve's own client against a provider that runs under a headless Delve.
package delve

import (
	"crypto/rand"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

// session is what docs/debugging.md tells a reader to type.
const session = `break /controller.workspace\..*Reconcile$/
continue
args -v
clearall
quit -c
`

var stoppedInReconcile = regexp.MustCompile(`(?m)> .*workspace\..*Reconcile\(\) .*\.go:\d+ \(hits`)

// StopsInAReconcile connects to the Delve at address, and checks that the provider stops at a
// breakpoint in a reconcile, and that it carries on after the client has left.
func StopsInAReconcile(t *testing.T, address string, n *h.Tenant) {
	t.Helper()
	const name = "debugged"
	n.Workspace(name, h.Inline(`variable "v" { default = "before" }`+"\n"+`output "v" { value = var.v }`))
	n.OutputIs(name, "v", "before")

	cmd := exec.CommandContext(t.Context(), tools.Bin(t, "dlv"), "connect", address, "--allow-non-terminal-interactive")
	cmd.Env, cmd.Stdin = []string{"HOME=" + t.TempDir(), "TERM=dumb"}, strings.NewReader(session)
	var output strings.Builder
	client, err := daemon.Start(cmd, &output)
	h.Must(t, err)
	defer func() {
		client.Kill()
		if t.Failed() {
			t.Logf("Delve's client printed:\n%s", output.String())
		}
	}()
	h.Eventually(t, "Delve's client to finish", func() bool {
		select {
		case <-client.Done():
			return true
		default:
			// Only an edit that comes after the breakpoint is set can hit it, so keep editing.
			n.Edit(name, h.Annotate("crossplane.io/reconcile-requested-at", rand.Text()))
			return false
		}
	})

	transcript := output.String()
	if !stoppedInReconcile.MatchString(transcript) {
		t.Fatal("the provider did not stop in a reconcile")
	}
	h.Equal(t, "the arguments name the Workspace", strings.Contains(transcript, `"`+name+`"`), true)
	h.Equal(t, "the function is optimised", strings.Contains(transcript, "debugging optimized function"), false)

	n.Edit(name, h.Var("v", "after"))
	n.OutputIs(name, "v", "after")
}
