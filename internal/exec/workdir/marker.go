package workdir

import (
	"encoding/json"
	"os"
)

const markerFile = "apply.json"

// An ApplyMarker says which apply last began in a folder, and where it writes its state. After a
// crash, the next run uses the marker to find a state that the store lacks. That run may be of a
// later release, so the JSON names must not change.
type ApplyMarker struct {
	RecordID string `json:"life"`
	Epoch    int    `json:"epoch"`

	// State is the path of the built-in state, or empty with another backend. Errored is the
	// path of the ErroredStateFile.
	State   string `json:"state"`
	Errored string `json:"errored"`
}

// WriteMarker records that an apply is about to begin.
func (f Folder) WriteMarker(m ApplyMarker) error {
	content, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return os.WriteFile(f.path(markerFile), content, 0o600)
}

// Marker returns the folder's marker, and whether there is one. A damaged marker is returned
// empty, so that it matches no apply.
func (f Folder) Marker() (ApplyMarker, bool) {
	var m ApplyMarker
	content, err := os.ReadFile(f.path(markerFile))
	if err != nil || json.Unmarshal(content, &m) != nil {
		return ApplyMarker{}, err == nil
	}
	return m, true
}

// RemoveMarker records that the store has all that the marked apply wrote.
func (f Folder) RemoveMarker() error { return os.Remove(f.path(markerFile)) }
