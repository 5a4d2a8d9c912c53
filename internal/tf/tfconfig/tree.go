package tfconfig

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const outsideFix = "fetch a source that holds both modules and set entrypoint, or call it by a remote address"

// A Tree is a root module and all the modules that it loads.
type Tree struct {
	source  source
	root    string
	modules map[string]*Config // by real path
}

// LoadTree reads the root module and every module that modules.json lists for it.
// It refuses a module whose folder is outside tree.
func LoadTree(tree, root string, tofu bool, options ...Option) (*Tree, error) {
	s, folder, err := openSource(tree, root, tofu, options...)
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

func (t *Tree) add(record Installed) error {
	folder, err := t.source.resolve(join(t.root, record.Dir))
	// A local archive is unpacked inside the tree, so only its source shows that it came from outside.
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

func outsideError(name, address string) error {
	address, _, _ = strings.Cut(address, "?") // A query can hold a key.
	return fmt.Errorf("module %q (%s) is outside the source: %s", name, address, outsideFix)
}

func relativeSource(address string) (string, bool) {
	slashed := strings.ReplaceAll(address, `\`, "/")
	return slashed, strings.HasPrefix(slashed, "./") || strings.HasPrefix(slashed, "../")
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
