package module

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Tree is a root module and all the modules that it loads.
type Tree struct {
	source  source
	root    string
	modules map[string]*Config // by real path
}

// An installed module is one record of the engine's modules.json.
type installed struct {
	Key    string `json:"Key"`
	Source string `json:"Source"`
	Dir    string `json:"Dir"`

	Version string `json:"Version,omitempty"`
}

// LoadTree reads the root module and every module that the engine's get has listed for it.
// It refuses a module whose folder is outside tree.
func LoadTree(tree, root string, tofu bool) (*Tree, error) {
	s, folder, err := openSource(tree, root, tofu)
	if err != nil {
		return nil, err
	}
	config, err := s.loadRoot(folder)
	if err != nil {
		return nil, err
	}
	records, err := s.installedModules(folder)
	if err != nil {
		return nil, err
	}
	t := &Tree{source: s, root: folder, modules: map[string]*Config{folder: config}}
	for _, record := range records {
		if err := t.add(record); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (s source) installedModules(root string) ([]installed, error) {
	data, err := s.read(filepath.Join(root, ".terraform", "modules", "modules.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var manifest struct {
		Modules []installed `json:"Modules"`
	}
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, fmt.Errorf("cannot read the engine's list of modules: %w", err)
	}
	slices.SortFunc(manifest.Modules, func(a, b installed) int { return cmp.Compare(a.Key, b.Key) })
	return manifest.Modules, nil
}

func (t *Tree) add(record installed) error {
	folder, err := t.source.resolve(join(t.root, record.Dir))
	// An archive on this machine is unpacked inside the tree, so only its source gives it away.
	if path, ok := absoluteSource(record.Source); ok && err == nil {
		_, err = t.source.resolve(path)
	}
	switch {
	case errors.Is(err, errOutside):
		return outsideError(record.Key, record.Source)
	case err != nil:
		return fmt.Errorf("cannot open the folder of module %q: %w", record.Key, err)
	case t.modules[folder] != nil:
		return nil
	}
	t.modules[folder], err = t.source.load(folder)
	return err
}

// CheckCalls follows local module calls from the root, and refuses one that leaves tree.
// It needs no engine. Calls whose source is computed or remote are left to LoadTree.
func CheckCalls(tree, root string, tofu bool) error {
	s, folder, err := openSource(tree, root, tofu)
	if err != nil {
		return err
	}
	return s.checkCalls(folder, map[string]bool{})
}

func (s source) checkCalls(folder string, seen map[string]bool) error {
	if seen[folder] {
		return nil
	}
	seen[folder] = true
	config, err := s.load(folder)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(config.calls)) {
		c := config.calls[name]
		path, local := localSource(folder, c.source)
		if !local {
			continue
		}
		child, err := s.resolve(path)
		if errors.Is(err, errOutside) {
			return fmt.Errorf("%s: %w", c.position, outsideError(name, c.source))
		}
		if err != nil || !isFolder(child) {
			continue // The engine explains a missing folder.
		}
		if err := s.checkCalls(child, seen); err != nil {
			return err
		}
	}
	return nil
}

func outsideError(name, address string) error {
	address, _, _ = strings.Cut(address, "?") // A query can hold a key.
	return fmt.Errorf("module %q (%s) is outside the source: fetch a source that holds both modules and "+
		"set entrypoint, or call it by a remote address", name, address)
}

// localSource returns the path on this machine that a call from folder names.
func localSource(folder, address string) (string, bool) {
	if slashed := strings.ReplaceAll(address, `\`, "/"); strings.HasPrefix(slashed, "./") || strings.HasPrefix(slashed, "../") {
		return join(folder, slashed), true
	}
	return absoluteSource(address)
}

func absoluteSource(address string) (string, bool) {
	address, _, _ = strings.Cut(strings.TrimPrefix(address, "file::"), "?")
	if u, err := url.Parse(address); err == nil && u.Scheme == "file" {
		address = u.Path
	}
	// What follows "//" is a folder inside the package, which the engine confines.
	pkg, _, _ := strings.Cut(strings.TrimLeft(address, "/"), "//")
	return filepath.Join(string(filepath.Separator), pkg), filepath.IsAbs(address)
}

func join(folder, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(folder, filepath.FromSlash(path))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
