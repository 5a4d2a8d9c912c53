package providers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-version"
)

// abandonedAfter is the age at which a staging folder must have been left by a killed process.
const abandonedAfter = 24 * time.Hour

// An installer has the engine fetch one provider, and moves it into a mirror.
type installer struct {
	mirror  mirror
	staging string // on the mirror's file system
	init    func(ctx context.Context, dir string, env map[string]string) error
	hold    func(dir string, added bool)
}

// find holds a version before it looks for it, so that what it finds is not deleted to make room.
func (in installer) find(address string, v *version.Version) (installed, bool) {
	in.hold(filepath.Join(in.mirror.folder(address), v.String()), false)
	return in.mirror.find(address, v)
}

// install installs the newest version that meets the constraints. The engine is given no lock file, so
// the hashes that it records come from the provider's origin, and never from a tenant.
func (in installer) install(ctx context.Context, address, constraints string) (installed, error) {
	scratch, err := in.stage()
	if err != nil {
		return installed{}, fmt.Errorf("cannot create a staging folder: %w", err)
	}
	defer os.RemoveAll(scratch)
	in.hold(scratch, true)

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
		in.hold(filepath.Join(in.mirror.folder(address), chosen.version.String()), true)
		if err := in.mirror.add(address, chosen, pkg, scratch); err != nil {
			return installed{}, err
		}
	}
	p, ok := in.find(address, chosen.version)
	if !ok {
		return installed{}, errors.New("its files were removed during the install; the next run fetches them again")
	}
	return p, nil
}

func (in installer) stage() (string, error) {
	if err := os.MkdirAll(in.staging, folderMode); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(in.staging) // A failed clean-up must not fail the install.
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(in.staging, e.Name()))
		}
	}
	return os.MkdirTemp(in.staging, "")
}

// writeRoot writes a root module that needs just one provider, and a plugin cache for it.
//
// The cache has an empty placeholder for each version that the store already holds. init does not
// start providers, so the engine accepts a placeholder as the package. It then neither downloads nor
// hashes the real package, and needs no access to the store.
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

// readChoice returns the version and the hashes that the engine wrote to its lock file.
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
