package backend

import (
	"context"
	"errors"
	"os"

	"github.com/provideriac/provider-iac/internal/exec/workdir"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

// MarkApply leaves a marker in the folder, by which Salvage finds the state if the provider dies
// during the apply that is about to begin.
func (b *Backend) MarkApply() error {
	req := b.cfg.Request
	marker := workdir.ApplyMarker{RecordID: req.RecordID, Epoch: req.Epoch + 1, Errored: b.cfg.Root.Path(workdir.ErroredStateFile)}
	if b.BuiltIn() {
		marker.State = b.stateFile()
	}
	// The module may have brought a file of that name, which must not be taken for the state.
	if err := b.folder.Remove(marker.Errored); err != nil {
		return err
	}
	return b.folder.WriteMarker(marker)
}

// Salvage commits the state that the last apply wrote to the folder, if the provider died before
// it could do so. It returns what the store then holds.
func Salvage(folder workdir.Folder, req *run.BaseRequest, observer run.Observer) (run.StoredState, error) {
	stored := req.State
	marker, marked := folder.Marker()
	if stored.Journal == nil || !marked || marker.RecordID != req.RecordID || marker.Epoch != req.Epoch {
		return stored, nil
	}
	state := readSuccessor(folder, marker.Errored, stored.Summary)
	if state == nil && marker.State != "" {
		state = readSuccessor(folder, marker.State, stored.Summary)
	}
	if state != nil && (stored.Unpushed == nil || stored.Unpushed.Digest != blob.Sum(state.content)) {
		found := state.WithContent()
		var checkpoint run.Checkpoint
		if marker.State == "" {
			checkpoint.Unpushed, stored.Unpushed = found, found.Content
		} else {
			checkpoint.State, stored.Content, stored.Summary = found, found.Content, found.Summary
		}
		if err := observer.Checkpoint(checkpoint); err != nil {
			return req.State, err
		}
	}
	return stored, folder.RemoveMarker()
}

// readSuccessor returns the state in a file if it is whole and can follow an earlier state, or
// else nil. The engine rewrites the file in place, so it is often empty or half written.
func readSuccessor(folder workdir.Folder, path string, earlier run.StateSummary) *State {
	content, err := folder.Read(path)
	if err != nil {
		return nil
	}
	parsed, err := engine.ParseState(content)
	if err != nil || !parsed.Follows(earlier) {
		return nil
	}
	if parsed.Encrypted {
		parsed.Summary.Resources = earlier.Resources
	}
	return &State{State: parsed, content: content}
}

// A Watcher follows the state through one apply.
type Watcher struct {
	backend *Backend

	// latest summarises the last state that was seen, and file is how that state looked on disk.
	latest run.StateSummary
	file   os.FileInfo
}

// Watch returns a Watcher for an apply that is about to begin on a state.
func (b *Backend) Watch(before *State) *Watcher {
	w := &Watcher{backend: b, latest: before.Summary}
	if b.BuiltIn() {
		w.file, _ = os.Stat(b.stateFile()) // A first apply has no file yet.
	}
	return w
}

// Changed returns the built-in state if the engine has written a whole new version since the last
// call, or else nil.
func (w *Watcher) Changed() *run.State {
	b := w.backend
	if !b.BuiltIn() {
		return nil
	}
	file, err := os.Stat(b.stateFile())
	if err != nil || w.file != nil && file.Size() == w.file.Size() && file.ModTime().Equal(w.file.ModTime()) {
		return nil
	}
	state := readSuccessor(b.folder, b.stateFile(), w.latest)
	if state == nil {
		return nil
	}
	w.file, w.latest = file, state.Summary
	return state.WithContent()
}

// A FinalState is the state after an apply.
type FinalState struct {
	// Parsed is the decrypted state. It is set unless there is an error.
	Parsed *State

	// State and Unpushed are as in run.ApplyResult. They are valid even beside an error.
	State, Unpushed *run.State
}

// Final reads the state once the engine has exited.
func (w *Watcher) Final(ctx context.Context) (FinalState, error) {
	b := w.backend
	state := readSuccessor(b.folder, b.cfg.Root.Path(workdir.ErroredStateFile), w.latest)
	if !b.BuiltIn() {
		if state != nil {
			b.cfg.Redactor.AddState(state.State)
			return FinalState{Unpushed: state.WithContent()}, errors.New("the backend did not take it")
		}
		pulled, err := b.pull(ctx)
		if err != nil {
			return FinalState{}, err
		}
		return FinalState{Parsed: pulled, State: &run.State{Summary: pulled.Summary}}, nil
	}

	if state == nil {
		state = readSuccessor(b.folder, b.stateFile(), w.latest)
	}
	switch {
	case state == nil && w.latest.Lineage == "":
		// A first apply that made nothing writes no state. The journal shows whether that is so.
		return FinalState{Parsed: emptyState()}, nil
	case state == nil:
		return FinalState{}, errors.New("the engine left no whole state file")
	case !state.Encrypted:
		return FinalState{Parsed: state, State: state.WithContent()}, nil
	}
	// The store gets the encrypted file, with the summary of the decrypted state.
	encrypted := state.WithContent()
	decrypted, err := b.pull(ctx)
	if err != nil {
		return FinalState{State: encrypted}, err
	}
	encrypted.Summary = decrypted.Summary
	return FinalState{Parsed: decrypted, State: encrypted}, nil
}
