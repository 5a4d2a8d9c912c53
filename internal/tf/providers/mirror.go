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
	// recordName lies beside the platform's folder, where the engines ignore it.
	recordName = "record.json"
	readOnly   = 0o444
)

// A mirror is one scope's folder, laid out as host/namespace/type/version/platform.
// Its files are read-only; its folders are not, so that anyone who may can empty it.
type mirror string

// An installed package is a version in a mirror, with the hashes that the engine recorded for it.
type installed struct {
	version *version.Version
	hashes  []string
	stamp   string
}

type record struct {
	Hashes []string `json:"hashes"`
	Stamp  string   `json:"stamp"`
}

func (m mirror) folder(address string) string {
	return filepath.Join(string(m), filepath.FromSlash(address))
}

// find reports a package only if its files are still those that were hashed.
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
	present, err := stamp(filepath.Join(folder, platform))
	return installed{version: v, hashes: r.Hashes, stamp: r.Stamp}, err == nil && present == r.Stamp
}

// list returns the sound packages of a provider, by version.
func (m mirror) list(address string) map[string]installed {
	found := map[string]installed{}
	entries, _ := os.ReadDir(m.folder(address)) // With no folder there are none.
	for _, e := range entries {
		if v, err := version.NewSemver(e.Name()); err == nil {
			if p, ok := m.find(address, v); ok {
				found[v.String()] = p
			}
		}
	}
	return found
}

// adopt moves the package at path, a folder or a link to one, into the mirror. It appears there
// whole, with its record, by one rename from the folder scratch.
func (m mirror) adopt(address string, p installed, path, scratch string) error {
	ready := filepath.Join(scratch, "ready")
	if err := seal(path, ready, p.hashes); err != nil {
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

// seal makes folder a version's folder. A link is moved as a link, and what it leads to is left alone.
func seal(path, folder string, hashes []string) error {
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
	if r.Stamp, err = stamp(pkg); err != nil {
		return err
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, recordName), data, readOnly)
}

// stamp sums the names, sizes and times of a package's files. Without reading
// them it shows a link that dangles, a file that is gone, and a mirror that has changed.
func stamp(pkg string) (string, error) {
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

// eachFile visits all but the folders under top, and follows no link.
func eachFile(top string, visit func(path string, info fs.FileInfo) error) error {
	return filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		return visit(path, info)
	})
}
