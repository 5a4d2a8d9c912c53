package layout

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"

	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

const (
	// The engine applies override files in the order of their names. overrideFile sorts after a module's
	// own override files, and before the provider's override file if the folder is imported again.
	overrideFile = "zzzz_export_override.tf"

	stateFile        = "terraform.tfstate"
	copyFile         = "backend-copy.tfstate"
	environmentFile  = ".terraform/environment"
	defaultWorkspace = "default"
)

// chooseBackend returns the backend block that has to override the module's backend, or nil.
func (f *Folder) chooseBackend(localState bool) (*tfconfig.BackendBlock, error) {
	block, err := tfconfig.BackendOf(f.code)
	if err != nil {
		return nil, err
	}
	kept := f.module.Backend
	if localState || kept.Type == "" || !kept.FromConfig && block.Type != kept.Type {
		if block.Type == "" {
			return nil, nil //nolint:nilnil // No override is needed.
		}
		// With a backend block, init would offer to migrate any workspaces in the default workspace_dir.
		f.workspaces = "workspaces.tfstate.d"
		return &tfconfig.BackendBlock{Type: "local", Settings: tfconfig.BackendSettings{"workspace_dir": fmt.Sprintf("workspace_dir = %q\n", f.workspaces)}}, nil
	}

	f.Backend = kept.Type
	if !kept.FromConfig && kept.File == "" && len(kept.Args) == 0 {
		return nil, nil //nolint:nilnil // The module's own block is complete.
	}
	if kept.FromConfig {
		block = tfconfig.BackendBlock{Type: kept.Type, Settings: tfconfig.BackendSettings{}}
	}
	if kept.Settings == nil {
		err = block.Settings.AddFile("backendFile", []byte(kept.File))
	} else {
		var values map[string]json.RawMessage
		if err = json.Unmarshal(kept.Settings, &values); err == nil {
			err = block.Settings.AddValues(kept.Type, values)
		}
	}
	for _, arg := range kept.Args {
		if err == nil {
			err = block.Settings.AddArg(arg, f.readFromRoot)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the backend's settings: %w", err)
	}
	return &block, nil
}

func (f *Folder) addOverride(backend *tfconfig.BackendBlock) error {
	var content []byte
	if backend != nil {
		content = backend.HCL()
	}
	if len(f.module.Providers) > 0 {
		providers := make([]tfconfig.ProviderOverride, len(f.module.Providers))
		for i, p := range f.module.Providers {
			providers[i] = tfconfig.ProviderOverride(p)
		}
		required, err := f.config.Override("", providers)
		if err != nil {
			return err
		}
		content = append(content, required...)
	}
	if content != nil {
		f.add(overrideFile, content, private, "the backend and the providers, where they are not the module's")
	}
	return nil
}

// addState puts the state where the engine looks for it. It uses the default workspace unless the backend
// or the code needs the name, since deleting .terraform loses the selection of any other workspace.
func (f *Folder) addState(state []byte, named bool) {
	name, about := stateFile, "the state"
	if workspace := f.module.Workspace; workspace != defaultWorkspace && (named || f.Backend != "") {
		f.add(environmentFile, []byte(workspace), 0o644, "selects the workspace "+workspace)
		name = path.Join(cmp.Or(f.workspaces, stateFile+".d"), path.Base(workspace), stateFile)
	}
	if f.Backend != "" {
		// If the copy were named terraform.tfstate, init would offer to overwrite the backend's state with
		// it.
		name, about = copyFile, "a copy of the state, which the engine does not use"
	}
	// Even with no state, the file makes the workspace exist.
	if len(state) > 0 || path.Dir(name) != "." {
		f.add(name, state, private, about)
	}
}
