package tfconfig

import "strings"

// Prune removes the installed modules that nothing calls any more, which the engine's get command
// leaves behind. It rewrites modules.json in a fixed order.
func Prune(tree, root string, tofu bool) error {
	s, folder, err := openSource(tree, root, tofu)
	if err != nil {
		return err
	}
	records, err := s.installedModules(folder)
	if err != nil || records == nil {
		return err
	}

	// In the order of their keys, callers come before what they call.
	configs := map[string]*Config{}
	var kept []Installed
	for _, record := range records {
		if record.Key != "" && !called(record.Key, configs) {
			continue
		}
		kept = append(kept, record)
		path, err := s.resolve(join(folder, record.Dir))
		if err != nil {
			continue // LoadTree reports this error.
		}
		if configs[record.Key], err = s.load(path); err != nil {
			return err
		}
	}
	return Root{source: s, folder: folder}.SetInstalled(kept)
}

func called(key string, configs map[string]*Config) bool {
	caller, name := "", key
	if i := strings.LastIndexByte(key, '.'); i >= 0 {
		caller, name = key[:i], key[i+1:]
	}
	if configs[caller] == nil {
		return false
	}
	return configs[caller].calls[name]
}
