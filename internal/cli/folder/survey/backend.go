package survey

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/provideriac/provider-iac/internal/redact"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

const (
	local       = "local"
	backendFile = "imported.tfbackend"
)

// dataFile returns the path of a file that init keeps in .terraform.
func (r *reader) dataFile(name string) string {
	return filepath.Join(r.tree.abs(cmp.Or(r.opts.Getenv("TF_DATA_DIR"), ".terraform")), name)
}

// readBackend returns the folder's backend block, and the further settings that init was given.
func (r *reader) readBackend() (block tfconfig.BackendBlock, extra tfconfig.BackendSettings, err error) {
	files := r.folders[r.tree.root].files
	if block, err = tfconfig.BackendOf(files); err != nil {
		return block, nil, err
	}
	taken, err := tfconfig.BackendOf(slices.DeleteFunc(slices.Clone(files), func(f *tfconfig.File) bool { return !r.isImported(f) }))
	if err != nil {
		return block, nil, err
	}
	block.Type = cmp.Or(block.Type, local)
	if taken.File != block.File && (block.Type != local || cmp.Or(taken.Type, local) != local) {
		return block, nil, fmt.Errorf("the backend is declared in %s, which is %s, so the Workspace would look for its state elsewhere. Take the file with --include, or remove it",
			block.File, r.tree.ignored(r.tree.abs(block.File), false))
	}

	content, _ := os.ReadFile(r.dataFile(stateFile)) // The file does not exist before the first init.
	initialised, _ := engine.ParseBackend(content)
	if initialised.Type != "" && initialised.Type != block.Type {
		return block, nil, fmt.Errorf("init has set this folder up for a %s backend, and it now has a %s one. Run init, so that the state is where the configuration says",
			initialised.Type, block.Type)
	}
	extra = tfconfig.BackendSettings{}
	if len(r.opts.BackendConfig) == 0 && block.Type != "cloud" {
		err = extra.AddValues(block.Type, extraSettings(block, initialised))
	}
	for _, arg := range r.opts.BackendConfig {
		if err == nil {
			err = extra.AddArg(arg, func(name string) ([]byte, error) {
				r.picks.handled[r.tree.abs(name)] = true
				return os.ReadFile(r.tree.abs(name))
			})
		}
	}
	if err != nil {
		return block, nil, fmt.Errorf("cannot read the backend's settings: %w", err)
	}
	if block.Type != local && initialised.Type == "" && len(extra) == 0 {
		r.warnf("init has not run here, so the %s backend has only the settings in %s. Give any others with --backend-config.", block.Type, block.File)
	}
	return block, extra, nil
}

// extraSettings returns the backend settings that init has recorded and that the block does not give.
func extraSettings(block tfconfig.BackendBlock, initialised engine.Backend) map[string]json.RawMessage {
	values := maps.Clone(initialised.Config)
	maps.DeleteFunc(values, func(name string, value json.RawMessage) bool {
		text, written := block.Settings.Text(name)
		computed := block.Settings[name] != "" && !written && block.Type != local
		return computed || written && text == initialised.Setting(name) || slices.Contains([]string{"null", "[]", "{}"}, string(value))
	})
	return values
}

// keepBackend records a remote backend. It puts the extra settings in a file for -backend-config, except
// for those that look secret.
func (r *reader) keepBackend(backendType string, extra tfconfig.BackendSettings) {
	r.Backend = backendType
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		if body, err := tfconfig.ParseHCL(name, []byte(extra[name])); err != nil || len(new(redact.Scrubber).Settings(body)) > 0 {
			r.BackendSecrets = append(r.BackendSecrets, name)
			delete(extra, name)
		}
	}
	if len(extra) > 0 {
		content := extra.HCL()
		r.BackendFile, r.picks.handled[r.tree.abs(backendFile)] = backendFile, true
		r.inline(backendFile, content, len(content))
	}
}
