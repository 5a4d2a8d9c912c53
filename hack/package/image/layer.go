package image

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
)

// epoch is the time of every file and image, so that the same content has the same digest.
var epoch = time.Unix(0, 0).UTC()

// A tree is a layer's entries by path, with no leading slash. All belong to root.
type tree map[string]entry

// An entry is a folder, a symbolic link or a file.
type entry struct {
	folder  bool
	link    string
	content []byte
	mode    int64
}

// layer writes the tree to a file, which appears only when it is complete.
func (t tree) layer(file string) (*layer, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return nil, err
	}
	out, err := os.CreateTemp(filepath.Dir(file), ".layer-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(out.Name())
	packed, plain := sha256.New(), sha256.New()
	zip := gzip.NewWriter(io.MultiWriter(out, packed))
	if err := errors.Join(t.write(io.MultiWriter(zip, plain)), zip.Close(), out.Close()); err != nil {
		return nil, err
	}
	return &layer{file: file, Hash: sum(packed), PlainHash: sum(plain)}, os.Rename(out.Name(), file)
}

func (t tree) write(w io.Writer) error {
	all := maps.Clone(t)
	for name := range t {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if _, ok := all[dir]; !ok {
				all[dir] = entry{folder: true, mode: 0o755}
			}
		}
	}
	archive := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		e := all[name]
		header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: e.mode, Size: int64(len(e.content)), ModTime: epoch}
		switch {
		case e.folder:
			header.Typeflag, header.Name = tar.TypeDir, name+"/"
		case e.link != "":
			header.Typeflag, header.Linkname, header.Mode = tar.TypeSymlink, e.link, 0o777
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(e.content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func sum(h hash.Hash) v1.Hash {
	return v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(h.Sum(nil))}
}

// A layer is a v1.Layer in a file. It keeps its hashes, because the library would read the file twice to compute them.
type layer struct {
	file string

	Hash      v1.Hash `json:"digest"`
	PlainHash v1.Hash `json:"diffID"`
}

func (l *layer) Digest() (v1.Hash, error)            { return l.Hash, nil }
func (l *layer) DiffID() (v1.Hash, error)            { return l.PlainHash, nil }
func (l *layer) MediaType() (types.MediaType, error) { return types.OCILayer, nil }
func (l *layer) Compressed() (io.ReadCloser, error)  { return os.Open(l.file) }

func (l *layer) Size() (int64, error) {
	info, err := os.Stat(l.file)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (l *layer) Uncompressed() (io.ReadCloser, error) {
	file, err := os.Open(l.file)
	if err != nil {
		return nil, err
	}
	zip, err := gzip.NewReader(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{zip, file}, nil
}
