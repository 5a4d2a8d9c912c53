package runner

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

const (
	stateFile   = "terraform.tfstate"
	erroredFile = "errored.tfstate"
	markerFile  = "apply.json"
)

// Built-in state is the engine's local backend, so module code holds no token.
func (e *execution) builtInSettings() map[string]string {
	return map[string]string{"path": e.dir.state(stateFile), "workspace_dir": e.dir.state("workspaces")}
}

func (e *execution) statePath() string {
	if name := e.workspace(); name != defaultWorkspace {
		return e.dir.state("workspaces", name, stateFile)
	}
	return e.dir.state(stateFile)
}

// placeState makes the state file the store's, and returns it.
func (e *execution) placeState(ctx context.Context) (*state, error) {
	stored := e.req.State
	// A state that is put in by hand may be there to replace a damaged one.
	if stored == nil || e.req.Kind == run.KindPush {
		return &state{State: &engine.State{}}, renew(e.dir.state())
	}
	content, err := e.dir.read(e.statePath())
	if err != nil || blob.Sum(content) != stored.Digest {
		if content, err = blob.Read(ctx, e.opts.Blobs, stored); errors.Is(err, blob.ErrDamaged) {
			return nil, run.Blockedf(reason.StateUnreadable, "The stored state is damaged: %s. Use RestoreState with an earlier version, or restore the store from a backup.", err)
		} else if err != nil {
			return nil, err
		}
		if err := errors.Join(renew(e.dir.state()), e.dir.write(e.statePath(), content, 0o600)); err != nil {
			return nil, err
		}
	}
	s, err := engine.ParseState(content)
	if err != nil {
		return nil, run.Blockedf(reason.StateUnreadable, "The stored state is unreadable: %s. Use RestoreState with an earlier version.", err)
	}
	return &state{State: s, plain: content}, nil
}

// readLater returns a state file if it is whole and can follow an earlier state.
// The engine rewrites the file in place, so it is often empty or torn.
func (f folder) readLater(path string, earlier run.StateSummary) *state {
	content, err := f.read(path)
	if err != nil {
		return nil
	}
	s, err := engine.ParseState(content)
	if err != nil || !s.Follows(earlier) {
		return nil
	}
	if s.Encrypted {
		s.Summary.Resources = earlier.Resources
	}
	return &state{State: s, plain: content}
}

func (s *state) forStore() *run.State {
	return &run.State{Summary: s.Summary, Content: blob.Of(s.plain)}
}

// A marker says which apply wrote the folder's state, and where.
type marker struct {
	Life    string `json:"life"`
	Epoch   int    `json:"epoch"`
	State   string `json:"state"`
	Errored string `json:"errored"`
}

func (e *execution) mark() error {
	m := marker{Life: e.req.RecordID, Epoch: e.req.Epoch + 1, Errored: filepath.Join(e.rootDir(), erroredFile)}
	if e.builtIn() {
		m.State = e.statePath()
	}
	content, err := json.Marshal(m)
	if err != nil {
		return err
	}
	// A module may have brought a file of that name, which is no state of ours.
	if err := e.dir.remove(m.Errored); err != nil {
		return err
	}
	return os.WriteFile(e.dir.path(markerFile), content, 0o600)
}

// salvage commits what the last apply wrote to the folder, if the provider died
// before it could.
func (e *execution) salvage() error {
	var m marker
	content, err := os.ReadFile(e.dir.path(markerFile))
	if e.req.Journal == nil || err != nil || json.Unmarshal(content, &m) != nil || m.Life != e.req.RecordID || m.Epoch != e.req.Epoch {
		return nil //nolint:nilerr // There is nothing to salvage.
	}
	s := e.dir.readLater(m.Errored, e.req.Summary)
	if s == nil && m.State != "" {
		s = e.dir.readLater(m.State, e.req.Summary)
	}
	if s != nil && (e.req.Unpushed == nil || e.req.Unpushed.Digest != blob.Sum(s.plain)) {
		found := s.forStore()
		event := run.Event{Unpushed: found}
		if m.State == "" {
			e.req.Unpushed = found.Content
		} else {
			event, e.req.State, e.req.Summary = run.Event{State: found}, found.Content, found.Summary
		}
		if err := e.emit(event); err != nil {
			return err
		}
	}
	return os.Remove(e.dir.path(markerFile))
}
