package layout

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tarball"
	"github.com/provideriac/provider-iac/internal/tf/engine"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// Check fails if the export cannot be written to dir, or would overwrite a file without force. It returns
// the other files in dir that the engine would load.
func (f *Folder) Check(dir string, force bool) (leftovers []string, err error) {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as a folder: %w", dir, err)
	}
	defer root.Close()
	var taken []string
	for _, name := range f.Names() {
		switch info, err := root.Lstat(name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, fmt.Errorf("cannot write %s in %s, where a file or a link that leads out is in its way: %w", name, dir, err)
		case info.IsDir():
			return nil, fmt.Errorf("%s is a folder in %s, and a file in the export. Remove it, or choose another --dir", name, dir)
		default:
			taken = append(taken, name)
		}
	}
	if len(taken) > 0 && !force {
		return nil, fmt.Errorf("%s already has %s. Choose another --dir, or overwrite with --force", dir, run.Names(taken))
	}
	return f.leftovers(root), nil
}

func (f *Folder) leftovers(root *os.Root) []string {
	loaded, _ := tfconfig.ConfigFiles(filepath.Join(root.Name(), f.Root), f.tofu()) // The folder may not exist yet.
	entries, _ := fs.ReadDir(root.FS(), f.Root)
	var names, leftovers []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	for _, name := range slices.Concat(loaded, tfconfig.AutoLoaded(names), []string{stateFile, environmentFile, engine.BackendFile}) {
		name = path.Join(f.Root, name)
		_, ours := f.Files[name]
		if _, err := root.Lstat(name); err == nil && !ours {
			leftovers = append(leftovers, name)
		}
	}
	return leftovers
}

// Write writes the files under dir, and never outside it. If it fails, it removes the files that it has
// added.
func (f *Folder) Write(dir string) (err error) {
	// The folder is private, since any file in it may hold secrets.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var added []string
	for _, name := range f.Names() {
		if _, err := root.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			added = append(added, name)
		}
		if err := write(root, name, f.Files[name]); err != nil {
			for _, name := range added {
				_ = root.Remove(name)
			}
			return fmt.Errorf("cannot write %s: %w", filepath.Join(dir, name), err)
		}
	}
	return nil
}

func write(root *os.Root, name string, file File) error {
	// For a symlink, this only creates the parent folders and replaces any file that is in the way.
	if err := tarball.WriteFile(root, name, bytes.NewReader(file.Content), file.Mode); err != nil {
		return err
	}
	switch {
	case file.Link != "":
		return errors.Join(root.Remove(name), root.Symlink(file.Link, name))
	case !file.Time.IsZero():
		return root.Chtimes(name, file.Time, file.Time)
	}
	return nil
}
