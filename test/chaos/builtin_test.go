package chaos

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A markFolder is a folder in which provisioners leave an empty file for each create and each destroy. A kill cannot leave an empty file
// half written, and the file's modification time dates the entry.
type markFolder string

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

// resource returns the HCL for a desired resource. Its provisioners sleep before and after they leave their mark, so that kills
// land on both sides of the write.
func (l markFolder) resource(w desiredResource, dependsOn string, pause time.Duration) string {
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
func (l markFolder) read() ([]object, error) {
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

const maxBuiltInResources = 6

// A builtInModule is a module of terraform_data resources. The engine makes those itself, so no call
// passes the plugin proxy, and only their provisioners leave anything outside the state.
type builtInModule struct {
	workspace string
	marks     markFolder
	resources []resource
}

type resource struct {
	desiredResource

	dependsOn string
	pause     time.Duration
}

func (m *builtInModule) add(rng *rand.Rand) {
	r := resource{
		desiredResource: desiredResource{workspace: m.workspace, address: fmt.Sprintf("terraform_data.r%d", len(m.resources)), version: 1},
		pause:           upTo(rng, 500*time.Millisecond),
	}
	if len(m.resources) > 0 && rng.IntN(3) > 0 {
		r.dependsOn = m.resources[len(m.resources)-1].address
	}
	m.resources = append(m.resources, r)
}

// edit replaces and adds resources. It removes none, because removing a block would remove its destroy provisioner too.
func (m *builtInModule) edit(rng *rand.Rand) {
	for range 1 + rng.IntN(2) {
		m.resources[rng.IntN(len(m.resources))].version++
	}
	if rng.IntN(2) == 0 && len(m.resources) < maxBuiltInResources {
		m.add(rng)
	}
}

func (m *builtInModule) code() string {
	var code strings.Builder
	for _, r := range m.resources {
		code.WriteString(m.marks.resource(r.desiredResource, r.dependsOn, r.pause))
	}
	return code.String()
}
