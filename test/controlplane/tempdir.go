package controlplane

import (
	"io/fs"
	"os"
	"path/filepath"
)

// ShortTempDir makes a folder whose path is short enough for a work folder, or its parent. It is
// under /tmp because a test's folder, and TMPDIR on macOS, are too long. Remove it with RemoveAll.
func ShortTempDir() (string, error) {
	dir, err := os.MkdirTemp("/tmp", "iac-")
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// RemoveAll is os.RemoveAll for a tree with read-only folders, such as the provider store.
func RemoveAll(dir string) error {
	// Errors are ignored here: a folder that stays read-only fails the removal below.
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700) //nolint:gosec // The tree is ours, and its processes have ended.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
