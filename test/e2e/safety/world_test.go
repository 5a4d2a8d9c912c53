package safety

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	h "github.com/provideriac/provider-iac/test/harness"
)

// A world is a folder that stands in for infrastructure: modules change it, and
// a test sees what they did without asking the provider.
type world struct {
	t           *testing.T
	dir, record string
}

func newWorld(t *testing.T) world {
	dir := t.TempDir()
	return world{t: t, dir: dir, record: h.Appender(t, filepath.Join(dir, "ledger"))}
}

// code puts the world's folder in the place of WORLD, which only the runs of shared
// configs reach. RECORD becomes a command with which any run can add to the ledger.
func (w world) code(module string) string {
	return strings.NewReplacer("WORLD", w.dir, "RECORD", w.record).Replace(module)
}

func (w world) inline(module string) h.Edit { return h.Inline(w.code(module)) }

// read returns a file's content, or "" if there is none.
func (w world) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.dir, name))
	return string(data)
}

func (w world) write(name, content string) {
	w.t.Helper()
	h.Must(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o600))
}

func (w world) remove(name string) {
	w.t.Helper()
	h.Must(w.t, os.Remove(filepath.Join(w.dir, name)))
}

// saw checks all that provisioners have written to the ledger.
func (w world) saw(entries ...string) {
	w.t.Helper()
	h.Equal(w.t, "the ledger", strings.Join(strings.Fields(w.read("ledger")), " "), strings.Join(entries, " "))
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
  filename = "WORLD/${var.name}"
  content  = "managed"
}
resource "terraform_data" "note" { input = var.note }
`

// heldModule makes one resource, and stays in the second until there is a file
// named go, or the test is over.
const heldModule = `
resource "terraform_data" "quick" {}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.quick]
  provisioner "local-exec" {
    command = "echo +slow >> WORLD/ledger; echo waiting; while [ -d WORLD ] && [ ! -e WORLD/go ]; do sleep 0.1; done"
  }
}
`

func (w world) awaitHeld() {
	w.t.Helper()
	h.Eventually(w.t, "the apply to be under way", func() bool { return w.read("ledger") != "" })
}
