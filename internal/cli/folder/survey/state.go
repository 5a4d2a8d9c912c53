package survey

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

const (
	stateFile = "terraform.tfstate"

	// DefaultWorkspace is the Terraform workspace that a folder starts in.
	DefaultWorkspace = "default"
)

// A State is the folder's local state.
type State struct {
	Path      string
	Content   []byte
	Resources int

	// An encrypted state does not reveal how many resources it has.
	Encrypted bool

	providers []string
}

func (r *reader) readState() error {
	selected, _ := os.ReadFile(r.dataFile("environment")) // The file exists only once a workspace has been selected.
	r.Workspace = cmp.Or(r.opts.Workspace, r.opts.Getenv("TF_WORKSPACE"), strings.TrimSpace(string(tfconfig.Text(selected))), DefaultWorkspace)
	block, extra, err := r.readBackend()
	if err != nil {
		return err
	}
	if block.Type == local {
		maps.Copy(block.Settings, extra)
		err = r.readLocalState(block.Settings)
	} else {
		r.keepBackend(block.Type, extra)
		if stray, _ := r.parseState(r.tree.abs(stateFile)); stray != nil && stray.Resources > 0 {
			r.warnf("%s has resources, but the folder's state is in its %s backend. If they were never moved there, run init -migrate-state.", stateFile, block.Type)
		}
	}
	if isFile(r.tree.abs("errored.tfstate")) {
		r.warnf("errored.tfstate is from an apply that could not save its state, and may be newer than the state. If so, push it with kubectl iac state push.")
	}
	r.engineOfState()
	return err
}

func (r *reader) readLocalState(settings tfconfig.BackendSettings) (err error) {
	place := map[string]string{"path": stateFile, "workspace_dir": stateFile + ".d"}
	for name := range place {
		if text, written := settings.Text(name); written {
			place[name] = text
		} else if settings[name] != "" {
			return fmt.Errorf("the local backend's %s is computed. Run init, or give it with --backend-config", name)
		}
	}
	path := r.tree.abs(place["path"])
	others, _ := os.ReadDir(r.tree.abs(place["workspace_dir"])) // Most folders have only the default workspace.
	if r.Workspace != DefaultWorkspace {
		if !slices.ContainsFunc(others, func(e fs.DirEntry) bool { return e.Name() == r.Workspace }) {
			return fmt.Errorf("the workspace %s is selected, and %s has none of that name. Name another with --workspace", r.Workspace, place["workspace_dir"])
		}
		path = filepath.Join(r.tree.abs(place["workspace_dir"]), r.Workspace, stateFile)
	}
	for _, e := range others {
		if e.IsDir() && e.Name() != r.Workspace {
			r.picks.leave(filepath.Join(r.tree.abs(place["workspace_dir"]), e.Name()), Left{Reason: "another workspace's state: import it under another name, with --workspace"})
		}
	}
	if lock := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock.info"); isFile(lock) {
		return fmt.Errorf("the state is locked, so the engine may be changing it. Wait for it to end; if it is not running, remove %s", r.tree.rel(lock))
	}
	r.picks.handled[path] = true
	r.State, err = r.parseState(path)
	if r.State != nil || err != nil {
		return err
	}
	if backup, _ := r.parseState(path + ".backup"); backup != nil && backup.Resources > 0 && !isValidJSON(path) {
		return fmt.Errorf("%s is missing or empty, and its backup has resources. Put the state back, or remove %[1]s.backup to start with none", r.tree.rel(path))
	}
	return nil
}

func isValidJSON(path string) bool {
	content, _ := os.ReadFile(path) // An unreadable file counts as invalid.
	return json.Valid(tfconfig.Text(content))
}

// parseState returns nil for a state that holds nothing.
func (r *reader) parseState(path string) (*State, error) {
	content, err := os.ReadFile(path)
	content = tfconfig.Text(content)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(content)) == 0 {
		return nil, nil //nolint:nilnil // There is no state.
	}
	if err != nil {
		return nil, err
	}
	parsed, err := engine.ParseState(content)
	if err != nil {
		return nil, fmt.Errorf("cannot import %s: %w", r.tree.rel(path), err)
	}
	if parsed.Blank() && !parsed.Encrypted {
		return nil, nil //nolint:nilnil // A blank state counts as no state.
	}
	return &State{Path: r.tree.rel(path), Content: content, Resources: parsed.Summary.Resources, Encrypted: parsed.Encrypted, providers: parsed.Providers}, nil
}
