package tfconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

const (
	// PackagesDir holds a root module's remote modules. Each package is in a folder named after the
	// key of its call.
	PackagesDir = ".terraform/modules"
	// ListFile is the engine's list of modules, in PackagesDir.
	ListFile = "modules.json"
)

// An Installed module is one record in the engine's modules.json.
type Installed struct {
	// Key joins the names of the calls that lead to the module, as in network.subnets. It is empty for
	// the root module.
	Key string `json:"Key"`
	// Source need not be normalised, because the engines normalise it when they read the list.
	Source string `json:"Source"`
	// Dir is relative to the root module.
	Dir string `json:"Dir"`

	Version string `json:"Version,omitempty"`
}

// A Root is the folder of a root module, in its tree.
type Root struct {
	source source
	folder string // real path
}

// OpenRoot finds root, a slash path inside the absolute path tree.
func OpenRoot(tree, root string, tofu bool, options ...Option) (Root, error) {
	s, folder, err := openSource(tree, root, tofu, options...)
	return Root{source: s, folder: folder}, err
}

// Installed returns the engine's list of modules in the order of their keys, or nil if there is none.
func (r Root) Installed() ([]Installed, error) {
	return r.source.installedModules(r.folder)
}

func (s source) installedModules(root string) ([]Installed, error) {
	data, err := s.read(filepath.Join(root, PackagesDir, ListFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var list struct {
		Modules []Installed `json:"Modules"`
	}
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fmt.Errorf("cannot read the engine's list of modules: %w", err)
	}
	slices.SortFunc(list.Modules, byKey)
	return list.Modules, nil
}

func byKey(a, b Installed) int { return cmp.Compare(a.Key, b.Key) }

// SetInstalled writes the list in a fixed order, and removes every package that is not on it.
func (r Root) SetInstalled(records []Installed) error {
	packages, err := r.Packages()
	if err != nil {
		return err
	}
	defer packages.Close()
	entries, err := fs.ReadDir(packages.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		listed := slices.ContainsFunc(records, func(r Installed) bool { return r.Key == entry.Name() })
		if !listed || entry.Name() == ListFile {
			if err := packages.RemoveAll(entry.Name()); err != nil {
				return err
			}
		}
	}
	list, err := json.Marshal(map[string][]Installed{"Modules": slices.SortedFunc(slices.Values(records), byKey)})
	if err != nil {
		return err
	}
	return packages.WriteFile(ListFile, list, 0o600)
}

// Packages opens PackagesDir, and creates it if needed. The result's Name is the folder's real path.
func (r Root) Packages() (*os.Root, error) {
	root, err := os.OpenRoot(r.folder)
	if err != nil {
		return nil, r.source.cannotRead(r.folder, err)
	}
	defer root.Close()
	for _, dir := range []string{path.Dir(PackagesDir), PackagesDir} {
		if err := root.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("cannot make the folder %s: %w", dir, withoutPath(err))
		}
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s is a file or a link, where modules are to be installed: remove it", dir)
		}
	}
	return os.OpenRoot(filepath.Join(r.folder, PackagesDir))
}

// Locate returns the real path of a record's Dir. If key is not empty, the path must be inside the
// package of that call.
func (r Root) Locate(dir, key string) (string, error) {
	folder, err := r.source.resolve(join(r.folder, dir))
	switch {
	case key != "" && (errors.Is(err, errOutside) || err == nil && !within(filepath.Join(r.folder, PackagesDir, key), folder)):
		return "", fmt.Errorf("it is outside the package of module %q: call it by a remote address", key)
	case errors.Is(err, errOutside):
		return "", fmt.Errorf("%w: %s", err, outsideFix)
	case err != nil || !isFolder(folder):
		return "", errors.New("there is no such folder: check the path, and that the source holds it")
	}
	return folder, nil
}

// LocalDir returns the Dir that the engines record for a call whose source is a relative path. It
// returns "" for any other call. from is the Dir of the calling module, and key is as for Locate. A
// source that is an absolute path outside the tree is an error.
func (r Root) LocalDir(from, address, key string) (string, error) {
	slashed, ok := relativeSource(address)
	if !ok {
		if target, absolute := absoluteSource(address); absolute {
			if _, err := r.source.resolve(target); errors.Is(err, errOutside) {
				return "", fmt.Errorf("%w: %s", err, outsideFix)
			}
		}
		return "", nil
	}
	// Dir becomes path.module, so it has to be spelled as the engines spell it. They keep a detour
	// such as ../root/a, unless the path goes through a link.
	dir := path.Join(from, slashed)
	folder, err := r.Locate(dir, key)
	if err != nil {
		return "", err
	}
	if folder != join(r.folder, dir) {
		dir = relative(r.folder, folder)
	}
	return dir, nil
}
