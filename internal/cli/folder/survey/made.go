package survey

import (
	"cmp"
	"crypto/sha1" //nolint:gosec // It is how the local provider names a file's content.
	"encoding/hex"
	"encoding/json"
	"os"

	"github.com/provideriac/provider-iac/internal/tf/statebundle"
)

// localFiles maps the file name of each local_file resource to the SHA-1 of its content. The digest is
// empty if the content comes from another file, and so is not in the state.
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
	_ = json.Unmarshal(s.Content, &state) // Other resources may have attributes with these names but other types.
	files := map[string]string{}
	for _, r := range state.Resources {
		for _, i := range r.Instances {
			a := i.Attributes
			if r.Mode != "managed" || !isLocalFile(r.Type) || isAbsolute(a.Filename) {
				continue
			}
			files[a.Filename] = a.ID
			if a.Source != "" {
				files[a.Filename] = ""
			}
		}
	}
	return files
}

// readMade finds the files that resources such as local_file have written. They go to the provider's
// store. If they were missing, a plan would create them again. If they were inline files, every run would
// undo later changes to them.
func (r *reader) readMade() error {
	inState := map[string]string{}
	if r.State != nil {
		for name, digest := range r.State.localFiles() {
			inState[r.tree.abs(name)], r.outputs[r.tree.abs(name)] = digest, true
			r.tree.reach(r.tree.root, name)
		}
	}
	for path, stays := range r.outputs {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		r.picks.handled[path] = true
		if !stays {
			r.picks.leave(path, Left{Reason: "the plan makes it"})
			continue
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		digest := sha1.Sum(content) //nolint:gosec // As above.
		why := cmp.Or(r.tree.excluded(path), r.tree.ignored(path, false))
		if why == "" && looksSecret(path, content) && !r.tree.included(path) {
			why = "it looks like a secret"
		}
		// Content that is in the state reaches the store anyway, so there is no point in leaving the file
		// out.
		if why == "" || inState[path] == hex.EncodeToString(digest[:]) && !isInternal(r.tree.rel(path)) {
			r.Made[r.tree.rel(path)] = statebundle.File{Mode: info.Mode().Perm(), Content: content}
		} else {
			r.picks.leave(path, Left{Reason: why + "; the first plan makes it again"})
		}
	}
	return nil
}
