package providers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"
)

// abandonedAfter is the age at which a staging folder can only be that of a killed process.
const abandonedAfter = 24 * time.Hour

// An installer has the engine fetch one provider, and moves it into a mirror.
type installer struct {
	mirror  mirror
	staging string // on the mirror's file system
	init    func(ctx context.Context, dir string, env map[string]string) error
}

// install returns the newest version that fits the constraints. The engine sees no lock file,
// so the hashes that it records come from the provider's origin and never from a tenant.
func (in installer) install(ctx context.Context, address, constraints string) (installed, error) {
	scratch, err := in.stage()
	if err != nil {
		return installed{}, fmt.Errorf("cannot create a staging folder: %w", err)
	}
	defer os.RemoveAll(scratch)

	root := filepath.Join(scratch, "root")
	cache := mirror(filepath.Join(root, "cache"))
	held := in.mirror.list(address)
	if err := writeRoot(root, cache, address, constraints, held); err != nil {
		return installed{}, fmt.Errorf("cannot fill the staging folder: %w", err)
	}
	err = in.init(ctx, root, map[string]string{
		"TF_PLUGIN_CACHE_DIR":                            string(cache),
		"TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE": "1",
	})
	if err != nil {
		return installed{}, err
	}
	chosen, err := readChoice(root, address)
	if err != nil {
		return installed{}, err
	}
	if _, ok := held[chosen.version.String()]; !ok {
		pkg := filepath.Join(cache.folder(address), chosen.version.String(), platform)
		if err := in.mirror.adopt(address, chosen, pkg, scratch); err != nil {
			return installed{}, err
		}
	}
	p, ok := in.mirror.find(address, chosen.version)
	if !ok {
		return installed{}, errors.New("its files were removed during the install; the next run fetches them again")
	}
	return p, nil
}

func (in installer) stage() (string, error) {
	if err := os.MkdirAll(in.staging, folderMode); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(in.staging) // Tidying up is worth no failure.
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(in.staging, e.Name()))
		}
	}
	return os.MkdirTemp(in.staging, "")
}

// writeRoot writes a module that needs just one provider, and a plugin cache with an empty stand-in for
// each version that is held. Init starts no provider, so the engine takes a stand-in for the package: it
// neither downloads nor hashes the real one, and has no path by which to write into the store.
func writeRoot(root string, cache mirror, address, constraints string, held map[string]installed) error {
	if err := os.MkdirAll(string(cache), folderMode); err != nil {
		return err
	}
	for v := range held {
		folder := filepath.Join(cache.folder(address), v, platform)
		if err := os.MkdirAll(folder, folderMode); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, "terraform-provider-"+path.Base(address)), nil, 0o600); err != nil {
			return err
		}
	}
	requirement := fmt.Sprintf("source = %q", address)
	if constraints != "" {
		requirement += fmt.Sprintf(", version = %q", constraints)
	}
	config := fmt.Appendf(nil, "terraform {\n  required_providers {\n    wanted = { %s }\n  }\n}\n", requirement)
	return os.WriteFile(filepath.Join(root, "main.tf"), config, 0o600)
}

func readChoice(root, address string) (installed, error) {
	data, err := os.ReadFile(filepath.Join(root, lockName))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return installed{}, fmt.Errorf("cannot read the engine's lock file: %w", err)
	}
	l, err := parseLock(lockName, data)
	if err != nil {
		return installed{}, fmt.Errorf("cannot read the engine's lock file: %w", err)
	}
	e := l[address]
	if len(e.hashes) == 0 {
		return installed{}, errors.New("the engine recorded no checksum for it: remove any dev_overrides from the CLI configuration")
	}
	return installed{version: e.version, hashes: e.hashes}, nil
}
