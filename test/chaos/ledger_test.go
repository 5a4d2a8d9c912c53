package chaos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A ledger is a folder in which provisioners leave an empty file for each create and each destroy. A kill cannot leave an empty file
// half written, and the file's modification time dates the entry.
type ledger string

// A desiredResource is one version of a resource. It should be created exactly once.
type desiredResource struct {
	workspace, address string
	version            int
}

// An object is the result of one create.
type object struct {
	desiredResource

	made time.Time

	// destroyed means that the destroy provisioner ran. The engines skip that provisioner for a tainted object, so an object whose
	// create was interrupted counts as lost even though it was in the state.
	destroyed bool

	// repeated means that the same desired resource was created again later.
	repeated bool
}

// resource returns the HCL for a desired resource. Its provisioners sleep before and after they write to the ledger, so that kills
// land on both sides of the write.
func (l ledger) resource(w desiredResource, dependsOn string, pause time.Duration) string {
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

// read returns every object that was ever created, oldest first.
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
	later := map[desiredResource]bool{}
	for i, o := range slices.Backward(objects) {
		objects[i].repeated, later[o.desiredResource] = later[o.desiredResource], true
	}
	return objects, nil
}
