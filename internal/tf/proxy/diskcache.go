package proxy

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// blockSize is the least space that a file takes on disk.
const blockSize = 4096

// A diskCache keeps schemas on disk. Each schema is in a file that is named after its digest. Each
// key has a small file that holds the digest of its schema.
type diskCache struct {
	dir   string
	limit int
}

func (c diskCache) path(name string) string { return filepath.Join(c.dir, "schemas", name) }

// lookUp returns the digest saved for a key, or "".
func (c diskCache) lookUp(key string) string {
	digest, _ := os.ReadFile(c.path(key))
	return string(digest)
}

// read returns nil for a schema that is missing or damaged.
func (c diskCache) read(digest string) []byte {
	stored, err := os.ReadFile(c.path(digest))
	if err != nil || keyOf(string(stored)) != digest {
		return nil
	}
	return stored
}

// touch marks files as used.
func (c diskCache) touch(names ...string) {
	for _, name := range names {
		_ = os.Chtimes(c.path(name), time.Time{}, time.Now()) // It may have been pruned.
	}
}

func (c diskCache) save(key, digest string, stored []byte) error {
	defer c.prune()
	return errors.Join(os.MkdirAll(c.path(""), 0o700), c.write(digest, stored), c.write(key, []byte(digest)))
}

func (c diskCache) write(name string, content []byte) error {
	draft := c.path(rand.Text())
	defer os.Remove(draft)
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, c.path(name))
}

// prune removes the least recently used files until the rest fit the limit.
func (c diskCache) prune() {
	room := int64(c.limit)
	for _, f := range newestFirst(c.path("")) {
		room -= max(f.Size(), blockSize)
		if room < 0 {
			_ = os.Remove(c.path(f.Name()))
		}
	}
}

// scratch makes an empty folder. It also removes old scratch folders that a killed process left
// behind.
func (c diskCache) scratch() (string, error) {
	parent, err := filepath.Abs(filepath.Join(c.dir, "t"))
	if err != nil {
		return "", err
	}
	for _, f := range newestFirst(parent) {
		if time.Since(f.ModTime()) > 2*probeTimeout {
			_ = os.RemoveAll(filepath.Join(parent, f.Name()))
		}
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "")
}

func newestFirst(dir string) []fs.FileInfo {
	entries, _ := os.ReadDir(dir) // A missing folder has no entries.
	var files []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}
