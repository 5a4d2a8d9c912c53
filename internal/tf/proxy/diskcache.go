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

// blockSize is the least that a file takes on disk.
const blockSize = 4096

// A shelf keeps schemas on disk. One file holds a schema under its digest, and one
// for each key holds that digest.
type shelf struct {
	dir   string
	limit int
}

func (s shelf) path(name string) string { return filepath.Join(s.dir, "schemas", name) }

// lookUp returns the digest saved for a key, or "".
func (s shelf) lookUp(key string) string {
	digest, _ := os.ReadFile(s.path(key))
	return string(digest)
}

// read returns nil for a schema that is missing or damaged.
func (s shelf) read(digest string) []byte {
	stored, err := os.ReadFile(s.path(digest))
	if err != nil || keyOf(string(stored)) != digest {
		return nil
	}
	return stored
}

// touch marks files as used.
func (s shelf) touch(names ...string) {
	for _, name := range names {
		_ = os.Chtimes(s.path(name), time.Time{}, time.Now()) // It may have been pruned.
	}
}

func (s shelf) save(key, digest string, stored []byte) error {
	defer s.prune()
	return errors.Join(os.MkdirAll(s.path(""), 0o700), s.write(digest, stored), s.write(key, []byte(digest)))
}

func (s shelf) write(name string, content []byte) error {
	draft := s.path(rand.Text())
	defer os.Remove(draft)
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, s.path(name))
}

// prune removes the files that were used longest ago, down to the limit.
func (s shelf) prune() {
	room := int64(s.limit)
	for _, f := range newestFirst(s.path("")) {
		if room -= max(f.Size(), blockSize); room < 0 {
			_ = os.Remove(s.path(f.Name()))
		}
	}
}

// scratch makes an empty folder, and removes any that a killed process has left.
func (s shelf) scratch() (string, error) {
	parent, err := filepath.Abs(filepath.Join(s.dir, "t"))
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
	entries, _ := os.ReadDir(dir) // With no folder there are none.
	var files []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return files
}
