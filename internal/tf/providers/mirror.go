package providers

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/hashicorp/go-version"
)

const (
	platform = runtime.GOOS + "_" + runtime.GOARCH
	// recordName is the file next to a version's platform folder. The engines ignore it there.
	recordName = "record.json"
	readOnly   = 0o444
)

// A mirror is the folder of one scope, laid out as host/namespace/type/version/platform. Its files are
// read-only. Its folders are writable, so that it can be cleaned up.
type mirror string

// An installed package is a version in a mirror, with the hashes that the engine recorded for it.
type installed struct {
	version     *version.Version
	hashes      []string
	fingerprint string
}

// A record is what the store notes about a package when it adds the package.
type record struct {
	Hashes      []string `json:"hashes"`
	Fingerprint string   `json:"stamp"`
}

func (m mirror) folder(address string) string {
	return filepath.Join(string(m), filepath.FromSlash(address))
}

// find returns a package, provided that its files have not changed since they were hashed.
func (m mirror) find(address string, v *version.Version) (installed, bool) {
	folder := filepath.Join(m.folder(address), v.String())
	data, err := os.ReadFile(filepath.Join(folder, recordName))
	if err != nil {
		return installed{}, false
	}
	var r record
	if json.Unmarshal(data, &r) != nil {
		return installed{}, false
	}
	present, err := fingerprint(filepath.Join(folder, platform))
	return installed{version: v, hashes: r.Hashes, fingerprint: r.Fingerprint}, err == nil && present == r.Fingerprint
}

// list returns the intact packages of a provider, by version.
func (m mirror) list(address string) map[string]installed {
	found := map[string]installed{}
	entries, _ := os.ReadDir(m.folder(address)) // If the folder is missing, nothing is installed.
	for _, e := range entries {
		if v, err := version.NewSemver(e.Name()); err == nil {
			if p, ok := m.find(address, v); ok {
				found[v.String()] = p
			}
		}
	}
	return found
}

// add moves the package at path, which is a folder or a link to one, into the mirror. The package is
// prepared in scratch, so that one rename makes it appear together with its record.
func (m mirror) add(address string, p installed, path, scratch string) error {
	ready := filepath.Join(scratch, "ready")
	if err := prepareVersion(path, ready, p.hashes); err != nil {
		return fmt.Errorf("cannot prepare the package: %w", err)
	}
	if err := os.MkdirAll(m.folder(address), folderMode); err != nil {
		return fmt.Errorf("cannot store the package: %w", err)
	}
	target := filepath.Join(m.folder(address), p.version.String())
	err := os.Rename(ready, target)
	if errors.Is(err, fs.ErrExist) {
		if _, ok := m.find(address, p.version); ok {
			return nil // Another process was first.
		}
		if err = os.Rename(target, filepath.Join(scratch, "broken")); err == nil {
			err = os.Rename(ready, target)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot store the package: %w", err)
	}
	return nil
}

// prepareVersion creates the folder of one version: it moves the package in, makes its files
// read-only, and writes the record. If the package is a link, the link's target is not changed.
func prepareVersion(path, folder string, hashes []string) error {
	if err := os.Mkdir(folder, folderMode); err != nil {
		return err
	}
	pkg := filepath.Join(folder, platform)
	if err := os.Rename(path, pkg); err != nil {
		return err
	}
	err := eachFile(pkg, func(path string, info fs.FileInfo) error {
		if !info.Mode().IsRegular() {
			return nil
		}
		return os.Chmod(path, info.Mode()&0o111|readOnly)
	})
	if err != nil {
		return err
	}
	r := record{Hashes: hashes}
	if r.Fingerprint, err = fingerprint(pkg); err != nil {
		return err
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, recordName), data, readOnly)
}

// fingerprint hashes the names, sizes and modification times of a package's files. That detects a
// dangling link, a missing file or a changed mirror, without reading the files.
func fingerprint(pkg string) (string, error) {
	folder, err := filepath.EvalSymlinks(pkg)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	err = eachFile(folder, func(path string, _ fs.FileInfo) error {
		info, err := os.Stat(path)
		if err == nil {
			sum.Write(fmt.Appendf(nil, "%q %d %d\n", path[len(folder):], info.Size(), info.ModTime().UnixNano()))
		}
		return err
	})
	return hex.EncodeToString(sum.Sum(nil)), err
}

// eachFile visits everything under top except folders. It follows no link.
func eachFile(top string, visit func(path string, info fs.FileInfo) error) error {
	return filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		return visit(path, info)
	})
}
