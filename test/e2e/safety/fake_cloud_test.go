package safety

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

// A fakeCloud is a folder that stands in for infrastructure. Modules change it, and a test sees what they did
// without asking the provider.
type fakeCloud struct {
	t           *testing.T
	dir, record string
}

func newFakeCloud(t *testing.T) fakeCloud {
	dir := t.TempDir()
	return fakeCloud{t: t, dir: dir, record: h.Appender(t, filepath.Join(dir, "ledger"))}
}

// code replaces two placeholders in a module. CLOUD_DIR becomes the folder's path, which only runs of shared configs can reach.
// RECORD becomes a command that lets any run append its input to the ledger.
func (cloud fakeCloud) code(module string) string {
	return strings.NewReplacer("CLOUD_DIR", cloud.dir, "RECORD", cloud.record).Replace(module)
}

func (cloud fakeCloud) inline(module string) h.Edit { return h.Inline(cloud.code(module)) }

// read returns a file's content, or "" if there is none.
func (cloud fakeCloud) read(name string) string {
	return suite.Content(filepath.Join(cloud.dir, name))
}

func (cloud fakeCloud) write(name, content string) {
	cloud.t.Helper()
	h.Must(cloud.t, os.WriteFile(filepath.Join(cloud.dir, name), []byte(content), 0o600))
}

func (cloud fakeCloud) remove(name string) {
	cloud.t.Helper()
	h.Must(cloud.t, os.Remove(filepath.Join(cloud.dir, name)))
}

// checkLedger checks that provisioners have written exactly these entries to the ledger.
func (cloud fakeCloud) checkLedger(entries ...string) {
	cloud.t.Helper()
	h.Equal(cloud.t, "the ledger", strings.Join(strings.Fields(cloud.read("ledger")), " "), strings.Join(entries, " "))
}

// ledgerModule has one resource, which is replaced when v changes. The ledger
// gets +v when it is made and -v when it is destroyed, each followed by $TOKEN.
const ledgerModule = `
variable "v" { default = "a" }
resource "terraform_data" "thing" {
  triggers_replace = var.v
  provisioner "local-exec" {
    command = "echo +${self.triggers_replace}$TOKEN | RECORD"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "echo -${self.triggers_replace}$TOKEN | RECORD"
  }
}
output "id" { value = terraform_data.thing.id }
`

// fileModule keeps a file, which a test can make drift. Changing note leaves it alone.
const fileModule = `
variable "name" { default = "file" }
variable "note" { default = "" }
resource "local_file" "f" {
  filename = "CLOUD_DIR/${var.name}"
  content  = "managed"
}
resource "terraform_data" "note" { input = var.note }
`

// heldModule creates one resource, and then waits in a second resource until a file named "go" exists or the test ends.
const heldModule = `
resource "terraform_data" "quick" {}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.quick]
  provisioner "local-exec" {
    command = "echo +slow >> CLOUD_DIR/ledger; echo waiting; while [ -d CLOUD_DIR ] && [ ! -e CLOUD_DIR/go ]; do sleep 0.1; done"
  }
}
`

func (cloud fakeCloud) awaitHeld() {
	cloud.t.Helper()
	h.Eventually(cloud.t, "the apply to be under way", func() bool { return cloud.read("ledger") != "" })
}

// A silentCloud serves an empty state. While it is silent, it accepts requests and never answers.
type silentCloud struct {
	*httptest.Server

	silent  atomic.Bool
	waiting atomic.Int64

	// answer ends the silence for good.
	answer func()
}

func newSilentCloud(t *testing.T) *silentCloud {
	cloud, answering := &silentCloud{}, make(chan struct{})
	cloud.answer = sync.OnceFunc(func() { close(answering) })
	cloud.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cloud.silent.Load() {
			cloud.waiting.Add(1)
			defer cloud.waiting.Add(-1)
			select {
			case <-answering:
			case <-r.Context().Done():
			}
		}
		_, _ = w.Write([]byte(stateOf("cloud", 1)))
	}))
	t.Cleanup(cloud.Close)
	t.Cleanup(cloud.answer)
	return cloud
}
