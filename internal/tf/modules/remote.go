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

// A fetched package can be copied for other calls.
type fetched struct {
	key, revision string
	// top is the folder that a call's own is relative to. A registry's download can name one.
	top string
}

// remote keeps, copies or fetches a call's package.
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
	got, err := in.obtain(ctx, key, a)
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

func (in *installer) obtain(ctx context.Context, key string, a address.Address) (fetch.Fetched, error) {
	dst := filepath.Join(in.packages.Name(), key)
	whole := canonical(a, in.Tofu)
	whole.Subdir = ""
	first, ok := in.fetched[whole]
	// Links can make a pattern endless, so only the confined fetcher expands one.
	if !ok || strings.ContainsAny(a.Subdir, `*?[\`) {
		got, err := in.Fetch(ctx, key, a, dst)
		top := got.Subdir
		if a.Subdir != "" {
			for range strings.SplitSeq(a.Subdir, "/") { // A pattern matches as many names as it has.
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
