package module

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Prune forgets the installed modules that nothing calls any more, which the
// engine's get leaves in place, and writes its list in a fixed order.
func Prune(tree, root string, tofu bool) error {
	s, folder, err := openSource(tree, root, tofu)
	if err != nil {
		return err
	}
	records, err := s.installedModules(folder)
	if err != nil || records == nil {
		return err
	}
	dir := filepath.Join(folder, ".terraform", "modules")

	// In the order of their keys, callers come before what they call.
	configs := map[string]*Config{}
	var kept []installed
	for _, record := range records {
		if record.Key != "" && !called(record.Key, configs) {
			continue
		}
		kept = append(kept, record)
		path, err := s.resolve(join(folder, record.Dir))
		if err != nil {
			continue // LoadTree explains it.
		}
		if configs[record.Key], err = s.load(path); err != nil {
			return err
		}
	}

	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !slices.ContainsFunc(kept, func(r installed) bool { return r.Key == entry.Name() }) {
			if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	manifest, err := json.Marshal(map[string][]installed{"Modules": kept})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "modules.json"), manifest, 0o600)
}

func called(key string, configs map[string]*Config) bool {
	caller, name := "", key
	if i := strings.LastIndexByte(key, '.'); i >= 0 {
		caller, name = key[:i], key[i+1:]
	}
	if configs[caller] == nil {
		return false
	}
	_, ok := configs[caller].calls[name]
	return ok
}
