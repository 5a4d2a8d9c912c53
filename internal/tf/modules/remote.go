package modules

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/tf/fetch"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// maxKeyBytes is the longest name that a folder can have.
const maxKeyBytes = 255

var errKey = fmt.Errorf("the names of the calls that lead to it make a folder's name, "+
	"which cannot be %s or longer than %d bytes: rename a call", tfconfig.ListFile, maxKeyBytes)

// fetched describes a package that has been downloaded, and can be copied for other calls.
type fetched struct {
	key, revision string
	// top is the folder in the package that a call's Subdir is relative to. It is the top folder,
	// unless the registry's download address names another.
	top string
}

// remote installs the package of a call, unless the installed package still satisfies the call.
func (in *installer) remote(ctx context.Context, key string, a address.Address) (dir, version string, err error) {
	if key == tfconfig.ListFile || len(key) > maxKeyBytes {
		return "", "", errKey
	}
	if old := in.previous(key); satisfies(old, a, in.Tofu) {
		if _, err := in.root.Locate(old.Dir, key); err == nil {
			return old.Dir, old.Version, nil
		}
	}
	if err := errors.Join(in.drop(key), in.packages.RemoveAll(key)); err != nil {
		return "", "", err
	}
	got, err := in.fetchOrCopy(ctx, key, a)
	if err != nil {
		return "", "", err
	}
	if err := fetch.CheckTree(in.Tree); err != nil {
		return "", "", fmt.Errorf("with the modules that it calls, %w", err)
	}
	if a.Kind == address.Registry {
		version = got.Revision
	}
	return path.Join(tfconfig.PackagesDir, key, got.Subdir), version, nil
}

func (in *installer) fetchOrCopy(ctx context.Context, key string, a address.Address) (fetch.Fetched, error) {
	dst := filepath.Join(in.packages.Name(), key)
	whole := canonical(a, in.Tofu)
	whole.Subdir = ""
	first, ok := in.fetched[whole]
	// A pattern is always fetched, so that it is expanded in the sandbox. Symbolic links can make the
	// expansion endless.
	if !ok || strings.ContainsAny(a.Subdir, `*?[\`) {
		got, err := in.Fetch(ctx, key, a, dst)
		top := got.Subdir
		if a.Subdir != "" {
			for range strings.SplitSeq(a.Subdir, "/") { // A pattern matches one folder name per segment.
				top = path.Dir(top)
			}
		}
		in.fetched[whole] = fetched{key: key, revision: got.Revision, top: top}
		return got, err
	}

	original, err := in.packages.OpenRoot(first.key)
	if err != nil {
		return fetch.Fetched{}, err
	}
	defer original.Close()
	subdir := path.Join(".", first.top, a.Subdir)
	if info, err := original.Stat(subdir); err != nil || !info.IsDir() {
		return fetch.Fetched{}, fmt.Errorf(`the package has no folder %q: check the folder after "//" in the address`, subdir)
	}
	return fetch.Fetched{Revision: first.revision, Subdir: subdir}, os.CopyFS(dst, original.FS())
}
