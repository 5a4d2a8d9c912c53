package modules

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"github.com/provideriac/provider-iac/internal/tarball"
)

// The store keeps nested modules as a tar archive of the engine's folder for them. In the place of the
// packages that the provider has fetched, the archive has a folder StoredDir, which no call can be named
// after. That holds StoredList, and then each package once, under its index in that list. Format 1 has no such folder.
const (
	StoredDir  = ".packages"
	StoredList = "packages.json"
)

// A StoredPackage is an entry of StoredList. It is part of the store's format.
type StoredPackage struct {
	// Keys lists the calls that use the package.
	Keys     []string `json:"keys"`
	Revision string   `json:"revision"`
	Digest   string   `json:"digest"`

	// Partial means that only the files that the calls can be seen to use are stored.
	Partial bool `json:"partial,omitempty"`
}

// ErrStoredList means that StoredList does not fit the archive that it is in.
var ErrStoredList = errors.New("the stored list of nested modules makes no sense")

// Expand turns a stored archive into the folder as the engine has it, with a copy of its package for each
// call. It also returns the keys of the calls whose packages are partial. The result may take up to limit bytes.
func Expand(stored []byte, limit int) (archive []byte, partial []string, err error) {
	var out bytes.Buffer
	var list []StoredPackage
	tw := tar.NewWriter(&out)
	for m, err := range tarball.Read(bytes.NewReader(stored)) {
		if err != nil {
			return nil, nil, err
		}
		if m.Name == path.Join(StoredDir, StoredList) {
			if json.NewDecoder(m.Content).Decode(&list) != nil {
				return nil, nil, ErrStoredList
			}
			continue
		}
		names, err := expandedNames(m.Name, list)
		if err != nil {
			return nil, nil, err
		}
		if m.Size > int64(limit) || int64(out.Len())+m.Size*int64(len(names)) > int64(limit) {
			return nil, nil, fmt.Errorf("the nested modules are over %d MiB", limit>>20)
		}
		if err := writeCopies(tw, m, names); err != nil {
			return nil, nil, err
		}
	}
	for _, p := range list {
		if p.Partial {
			partial = append(partial, p.Keys...)
		}
	}
	err = tw.Close()
	return out.Bytes(), partial, err
}

func expandedNames(name string, list []StoredPackage) ([]string, error) {
	rest, inPackage := strings.CutPrefix(name, StoredDir+"/")
	if !inPackage {
		return []string{name}, nil
	}
	number, rest, _ := strings.Cut(rest, "/")
	i, err := strconv.Atoi(number)
	if err != nil || i < 0 || i >= len(list) {
		return nil, ErrStoredList
	}
	var names []string
	for _, key := range list[i].Keys {
		names = append(names, path.Join(key, rest))
	}
	return names, nil
}

func writeCopies(tw *tar.Writer, m tarball.Member, names []string) error {
	content, err := io.ReadAll(m.Content)
	for _, name := range names {
		if err == nil {
			err = tw.WriteHeader(&tar.Header{Name: name, Typeflag: m.Typeflag, Linkname: m.Linkname, Mode: m.Mode, Size: m.Size})
		}
		if err == nil {
			_, err = tw.Write(content)
		}
	}
	return err
}
