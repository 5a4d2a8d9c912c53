// Package statebundle is the format in which kubectl iac imports and exports a Workspace. A bundle
// holds a state, the files that runs made and, in an export, the module.
//
// A bundle is a tar archive. Nothing inside it is compressed, so the limit on the bundle's size also
// limits what it unpacks to.
package statebundle

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/provideriac/provider-iac/internal/tarball"
)

// The limits on the files in an imported Made. They equal the limits on the files that a run makes.
const (
	MaxMadeBytes = 64 << 20
	MaxMadeFiles = 10_000
)

const (
	format       = 1
	manifestName = "bundle.json"
)

// ErrNotBundle means that the content is something else, such as a bare state.
var ErrNotBundle = errors.New("it is not a bundle as kubectl iac makes it")

// A Bundle is a state with what belongs to it. Any part may be missing.
type Bundle struct {
	State []byte

	// Made is a tar archive of the files that runs made, by their paths in the source.
	Made []byte

	// Source is a tar archive of a remote source. Modules is a tar archive of the root module's
	// .terraform/modules.
	Source, Modules []byte

	Module *Module
}

type manifest struct {
	Format int     `json:"format"`
	Module *Module `json:"module,omitempty"`
}

func (b *Bundle) parts() map[string]*[]byte {
	return map[string]*[]byte{"terraform.tfstate": &b.State, "made.tar": &b.Made, "source.tar": &b.Source, "modules.tar": &b.Modules}
}

// Encode returns the archive.
func (b *Bundle) Encode() ([]byte, error) {
	head, err := json.Marshal(manifest{Format: format, Module: b.Module})
	if err != nil {
		return nil, err
	}
	files := map[string]File{manifestName: {Mode: 0o600, Content: head}}
	for name, part := range b.parts() {
		if len(*part) > 0 {
			files[name] = File{Mode: 0o600, Content: *part}
		}
	}
	return Pack(files)
}

// Decode reads an archive.
func Decode(content []byte) (*Bundle, error) {
	b, files := &Bundle{}, map[string][]byte{}
	for m, err := range tarball.Read(bytes.NewReader(content)) {
		// The size is checked because a sparse file can claim any size.
		if err != nil || m.Size > int64(len(content)) || len(files) > len(b.parts()) || files[m.Name] != nil {
			return nil, ErrNotBundle
		}
		if files[m.Name], err = io.ReadAll(m.Content); err != nil {
			return nil, ErrNotBundle
		}
	}
	var head manifest
	if json.Unmarshal(files[manifestName], &head) != nil {
		return nil, ErrNotBundle
	}
	if head.Format != format {
		return nil, fmt.Errorf("the bundle is of format %d, and this release reads %d: use kubectl iac and a provider of one release", head.Format, format)
	}
	for name, part := range b.parts() {
		*part = files[name]
	}
	b.Module = head.Module
	return b, nil
}

// A File is a regular file for Pack.
type File struct {
	Mode    fs.FileMode
	Content []byte
}

// Pack returns a tar archive of files by their paths, or nil if there are none.
func Pack(files map[string]File) ([]byte, error) {
	if len(files) == 0 {
		return nil, nil
	}
	var packed bytes.Buffer
	tw := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f := files[name]
		if err := tw.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: int64(f.Mode.Perm()), Size: int64(len(f.Content))}); err != nil {
			return nil, err
		}
		if _, err := tw.Write(f.Content); err != nil {
			return nil, err
		}
	}
	err := tw.Close()
	return packed.Bytes(), err
}

// CheckMade checks that Made holds only regular files inside the source, within the limits.
func (b *Bundle) CheckMade() error {
	var count, size int64
	for m, err := range tarball.Read(bytes.NewReader(b.Made)) {
		if err != nil {
			return err
		}
		if m.Typeflag != tar.TypeReg || !fs.ValidPath(m.Name) || m.Name == "." {
			return fmt.Errorf("%q is not a plain file inside the source", m.Name)
		}
		count++
		size += min(m.Size, MaxMadeBytes+1)
		if count > MaxMadeFiles || size > MaxMadeBytes {
			return fmt.Errorf("the files that runs made exceed %d MiB or %d files", MaxMadeBytes>>20, MaxMadeFiles)
		}
	}
	return nil
}
