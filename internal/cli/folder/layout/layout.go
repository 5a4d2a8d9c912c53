// Package layout turns an exported bundle into a folder that the engine can plan with no flags.
package layout

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/redact"
	"github.com/provideriac/provider-iac/internal/tf/statebundle"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

const (
	// configurationFile holds the provider config's configuration. A run uses the same name.
	configurationFile = "crossplane-provider-config.tf"
	lockFile          = ".terraform.lock.hcl"

	private fs.FileMode = 0o600
)

// A File is a regular file or a symlink.
type File struct {
	Mode    fs.FileMode
	Content []byte
	Link    string

	// Time is the modification time of a file that a run made. It is kept because a module may use it as a
	// trigger.
	Time time.Time

	// About describes the file to the user. It is empty for the module's own files.
	About string
}

// A Folder is the content of an export. Its paths use slashes.
type Folder struct {
	Files map[string]File

	// Root is the root module's path.
	Root string

	// Env has the environment variables that the user has to set, since no file can set them.
	Env []run.Value

	// Backend is the type of the backend that keeps the state. It is empty if the state is in the folder.
	Backend string

	// Places are lines of code with paths that may mean something else on this machine. Dropped are the
	// files that could not be written safely.
	Places, Dropped []string

	// Unset are the settings that the export replaced with null, in addition to those that the provider
	// withheld.
	Unset []string

	module *statebundle.Module
	config *tfconfig.Config

	// code has the files of the root module, and modules the folders of all local modules.
	code    []*tfconfig.File
	modules []string

	// workspaces is the local backend's workspace_dir, if that is not the default.
	workspaces string
}

// Of lays out a bundle. With localState the state goes into the folder, even if its
// backend could be kept.
func Of(ctx context.Context, b *statebundle.Bundle, localState bool) (*Folder, error) {
	if b.Module == nil {
		return nil, errors.New("the bundle holds no module")
	}
	f := &Folder{Files: map[string]File{}, module: b.Module}
	if err := f.addCode(ctx, b); err != nil {
		return nil, err
	}
	for _, c := range b.Module.Credentials {
		f.add(path.Base(c.Name), c.Data, private, "from "+b.Module.Config)
	}
	if err := f.addConfiguration(); err != nil {
		return nil, err
	}
	if bytes.Contains(b.Module.Lock, []byte("\nprovider ")) {
		f.add(lockFile, b.Module.Lock, 0o644, "the providers' versions")
	}
	if err := f.addVariables(); err != nil {
		return nil, err
	}
	settings, err := f.chooseBackend(localState)
	if err != nil {
		return nil, err
	}
	if err := f.addOverride(settings); err != nil {
		return nil, err
	}
	// A module that has not been fetched yet may read terraform.workspace.
	named := f.anyCode(tfconfig.UsesWorkspace) || f.config.HasModuleCalls && b.Modules == nil
	f.trimToRoot()
	f.findPlaces()
	f.addState(b.State, named)
	return f, nil
}

// addConfiguration adds the provider config's configuration. For a shared config, it removes the values
// that the module uses as secrets.
func (f *Folder) addConfiguration() (err error) {
	m := f.module
	if m.Configuration == "" {
		return nil
	}
	text := []byte(m.Configuration)
	if m.Shared {
		if text, f.Unset, err = redact.UnsetSources(text, f.code...); err != nil {
			return err
		}
	}
	f.add(configurationFile, text, private, "the configuration of "+m.Config)
	return nil
}

// add puts a file in the root module.
func (f *Folder) add(name string, content []byte, mode fs.FileMode, about string) {
	f.Files[path.Join(f.Root, name)] = File{Mode: mode, Content: content, About: about}
}

func (f *Folder) tofu() bool { return f.module.Engine.Name != run.Terraform }
