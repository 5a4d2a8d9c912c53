package layout

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tarball"
	"github.com/provideriac/provider-iac/internal/tf/statebundle"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// addCode unpacks the code into a temporary folder, as a run does, and reads the files back. That way each
// symlink is judged by where it really leads.
func (f *Folder) addCode(ctx context.Context, b *statebundle.Bundle) error {
	scratch, err := os.MkdirTemp("", "kubectl-iac-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return err
	}
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return err
	}
	defer root.Close()
	made, err := f.unpack(ctx, root, b)
	if err != nil {
		return fmt.Errorf("cannot unpack the module: %w", err)
	}
	if m := b.Module; m.PartialSource {
		f.Dropped = append(f.Dropped, "the files of the source that the module does not name; for a script or a computed path, take them from revision "+m.Revision)
	}
	if keys := b.Module.PartialModules; len(keys) > 0 {
		f.Dropped = append(f.Dropped, "the files that are not named in the packages of "+run.Names(keys)+"; get -update fetches them")
	}
	if err := f.read(root, made); err != nil {
		return err
	}
	return f.load(root)
}

// unpack writes the source, the fetched modules, the files that runs made, and the inline files under
// root. It returns the paths of the files that runs made.
func (f *Folder) unpack(ctx context.Context, root *os.Root, b *statebundle.Bundle) (map[string]bool, error) {
	m, made := b.Module, map[string]bool{}
	if err := tarball.Unpack(ctx, nil, blob.Of(b.Source), root.Name(), nil); err != nil {
		return nil, err
	}
	modules := path.Join(m.Root, tfconfig.PackagesDir)
	if err := root.MkdirAll(modules, 0o755); err != nil {
		return nil, err
	}
	if err := tarball.Unpack(ctx, nil, blob.Of(b.Modules), filepath.Join(root.Name(), modules), nil); err != nil {
		return nil, err
	}
	if err := tarball.Unpack(ctx, nil, blob.Of(b.Made), root.Name(), func(name string) bool {
		made[name] = true
		return false
	}); err != nil {
		return nil, err
	}
	inline := map[string]string{}
	maps.Copy(inline, m.Files)
	for _, c := range m.Credentials {
		if c.IsCode() {
			inline[path.Base(c.Name)] = string(c.Data)
		}
	}
	if m.Configuration != "" {
		inline[configurationFile] = m.Configuration
	}
	for name, text := range inline {
		name, mode := path.Join(m.Root, name), fs.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		delete(made, name)
		if err := tarball.WriteFile(root, name, strings.NewReader(text), mode); err != nil {
			return nil, err
		}
	}
	return made, nil
}

func (f *Folder) read(root *os.Root, made map[string]bool) error {
	entries, err := tarball.List(root.Name(), func(name string) bool {
		// Leave out .git, since Git would run the hooks in it.
		isGit := strings.EqualFold(path.Base(name), ".git")
		if isGit {
			f.Dropped = append(f.Dropped, name+", which is Git's")
		}
		return isGit
	})
	if err != nil {
		return err
	}
	for _, e := range entries {
		file := File{Mode: e.Info.Mode().Perm()}
		if made[e.Path] {
			file.Time, file.About = e.Info.ModTime(), "made by a run"
		}
		switch _, unreachable := root.Stat(e.Path); {
		case e.Info.IsDir():
			continue
		case unreachable != nil:
			f.Dropped = append(f.Dropped, e.Path+", a link that leads out of the folder or nowhere")
			continue
		case e.Info.Mode().IsRegular():
			file.Content, err = root.ReadFile(e.Path)
		default:
			file.Link, err = root.Readlink(e.Path)
		}
		if err != nil {
			return err
		}
		f.Files[e.Path] = file
	}
	return nil
}

// load parses the root module, and finds the local modules that it calls.
func (f *Folder) load(root *os.Root) (err error) {
	top := root.Name()
	if f.config, err = tfconfig.Load(top, f.module.Root, f.tofu()); err != nil {
		return err
	}
	dir, err := filepath.EvalSymlinks(filepath.Join(top, f.module.Root))
	if err != nil {
		return err
	}
	if f.Root, err = filepath.Rel(top, dir); err != nil {
		return err
	}
	f.Root = filepath.ToSlash(f.Root)
	names, err := tfconfig.ConfigFiles(dir, f.tofu())
	if err != nil {
		return err
	}
	for _, name := range names {
		data, err := root.ReadFile(path.Join(f.Root, name))
		if err != nil {
			return err
		}
		file, err := tfconfig.ParseFile(name, data)
		if err != nil {
			return err
		}
		f.code = append(f.code, file)
	}

	opened, err := tfconfig.OpenRoot(top, f.Root, f.tofu())
	if err != nil {
		return err
	}
	installed, err := opened.Installed()
	f.modules = []string{"."}
	for _, m := range installed {
		if !strings.HasPrefix(m.Dir, tfconfig.PackagesDir) && !slices.Contains(f.modules, m.Dir) {
			f.modules = append(f.modules, m.Dir)
		}
	}
	return err
}
