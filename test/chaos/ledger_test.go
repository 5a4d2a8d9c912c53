package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A ledger is a folder in which provisioners leave an empty file for each create
// and each destroy. A kill cannot tear such an entry, and it bears its time.
type ledger string

// A wish is one version of a resource. It should be made once.
type wish struct {
	workspace, address string
	version            int
}

// An object is what one create made.
type object struct {
	wish

	made time.Time

	// The engines run no destroy provisioner for a tainted object, so one whose
	// create was interrupted counts as lost even though the state held it.
	destroyed bool

	// repeated means that the same wish was made again later.
	repeated bool
}

// resource returns the block for a wish. It dawdles on both sides of each entry, so
// that kills land on both.
func (l ledger) resource(w wish, dependsOn string, pause time.Duration) string {
	return fmt.Sprintf(`
resource "terraform_data" %[1]q {
  triggers_replace = %[2]d
  depends_on       = [%[3]s]
  provisioner "local-exec" {
    command = "sleep 0.1; : > '%[4]s/made %[5]s %[6]s %[2]d ${self.id}'; sleep %.1[7]f"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "sleep 0.1; : > '%[4]s/destroyed ${self.id}'; sleep 0.2"
  }
}
`, strings.TrimPrefix(w.address, "terraform_data."), w.version, dependsOn, l, w.workspace, w.address, pause.Seconds())
}

// read returns all that was ever made, oldest first.
func (l ledger) read() ([]object, error) {
	entries, err := os.ReadDir(string(l))
	if err != nil {
		return nil, err
	}
	var objects []object
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "destroyed ") {
			continue
		}
		var o object
		var id string
		if _, err := fmt.Sscanf(entry.Name(), "made %s %s %d %s", &o.workspace, &o.address, &o.version, &id); err != nil {
			return nil, fmt.Errorf("cannot read the entry %q: %w", entry.Name(), err)
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		_, err = os.Stat(filepath.Join(string(l), "destroyed "+id))
		o.made, o.destroyed = info.ModTime(), err == nil
		objects = append(objects, o)
	}
	slices.SortFunc(objects, func(a, b object) int { return a.made.Compare(b.made) })
	later := map[wish]bool{}
	for i, o := range slices.Backward(objects) {
		objects[i].repeated, later[o.wish] = later[o.wish], true
	}
	return objects, nil
}
