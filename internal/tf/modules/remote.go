package modules

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// maxKeyBytes is the longest name that a folder can have.
const maxKeyBytes = 255

var errKey = fmt.Errorf("the names of the calls that lead to it make a folder's name, "+
	"which cannot be %s or longer than %d bytes: rename a call", tfconfig.ListFile, maxKeyBytes)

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
	got, err := in.Fetch(ctx, key, a, filepath.Join(in.packages.Name(), key))
	if err != nil {
		return "", "", err
	}
	if a.Kind == address.Registry {
		version = got.Revision
	}
	return path.Join(tfconfig.PackagesDir, key, got.Subdir), version, nil
}
