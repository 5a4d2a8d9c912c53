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
	// configurationFile has the name that it has in a run.
	configurationFile = "crossplane-provider-config.tf"
	lockFile          = ".terraform.lock.hcl"

	private fs.FileMode = 0o600
)

// A File is a plain one or a link.
type File struct {
	Mode    fs.FileMode
	Content []byte
	Link    string

	// Time is set for a file that a run made, since modules trigger on it.
	Time time.Time

	// About says what a file is that is not the module's own.
	About string
}

// A Folder is an export, by slash paths.
type Folder struct {
	Files map[string]File

	// Root is the root module's path.
	Root string

	// Env has the variables that no file can set.
	Env []run.Value

	// Backend is the type of the one that keeps the state, if that is not in the folder.
	Backend string

	// Places may mean something else here, and Dropped could not be written safely.
	Places, Dropped []string

	// Unset are null in the configuration, beside those that the bundle withholds.
	Unset []string

	module *statebundle.Module
	config *tfconfig.Config

	// code is the root's, and modules are the folders that the engine loads.
	code    []*tfconfig.File
	modules []string

	// workspaces holds their states, if that is not the usual folder.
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
	// Whether a module needs the workspace's name is not known before it is fetched.
	named := f.anyCode(tfconfig.UsesWorkspace) || f.config.HasModuleCalls && b.Modules == nil
	f.hoist()
	f.findPlaces()
	f.addState(b.State, named)
	return f, nil
}

// addConfiguration leaves out the values of a shared config that the module uses as secrets.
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
