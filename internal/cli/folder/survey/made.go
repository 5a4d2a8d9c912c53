package survey

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // It is how the local provider names a file's content.
	"encoding/hex"
	"encoding/json"
	"os"

	"github.com/provideriac/provider-iac/internal/tf/statebundle"
)

// localFiles returns the digests of the files whose content is in the state, by their names.
func (s *State) localFiles() map[string]string {
	var state struct {
		Resources []struct {
			Mode      string `json:"mode"`
			Type      string `json:"type"`
			Instances []struct {
				Attributes struct {
					ID       string `json:"id"`
					Filename string `json:"filename"`
					Source   string `json:"source"`
				} `json:"attributes"`
			} `json:"instances"`
		} `json:"resources"`
	}
	_ = json.Unmarshal(s.Content, &state) // Other resources have attributes of these names and other types.
	files := map[string]string{}
	for _, r := range state.Resources {
		for _, i := range r.Instances {
			if a := i.Attributes; r.Mode == "managed" && isLocalFile(r.Type) && !onMachine(a.Filename) {
				if files[a.Filename] = a.ID; a.Source != "" {
					files[a.Filename] = ""
				}
			}
		}
	}
	return files
}

// readMade finds the files that are resources. A plan would make them again if they were
// missing, and as the Workspace's files they would undo each later change.
func (r *reader) readMade() error {
	inState := map[string]string{}
	if r.State != nil {
		for name, digest := range r.State.localFiles() {
			inState[r.abs(name)], r.outputs[r.abs(name)] = digest, true
			r.reach(r.root, name)
		}
	}
	for path, stays := range r.outputs {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if r.handled[path] = true; !stays {
			r.leave(path, Left{Reason: "the plan makes it"})
			continue
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		digest := sha1.Sum(content) //nolint:gosec // As above.
		why := cmp.Or(r.barred(path), r.ignored(path, false))
		if why == "" && looksSecret(path, content) && !r.included(path) {
			why = "it looks like a secret"
		}
		// What the state holds goes to the store in any case.
		if why == "" || inState[path] == hex.EncodeToString(digest[:]) && !isInternal(r.rel(path)) {
			r.Made[r.rel(path)] = statebundle.File{Mode: info.Mode().Perm(), Content: content}
		} else {
			r.leave(path, Left{Reason: why + "; the first plan makes it again"})
		}
	}
	return nil
}
