// Package tarball packs folders into tar archives, and holds the provider's one tar reader.
//
// Two folders with the same content pack to the same blob. Owners never count, and modification times
// count only for entries that are Dated.
package tarball

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/provideriac/provider-iac/internal/model/blob"
)

// An Entry is a file, folder or symbolic link.
type Entry struct {
	Path string
	Info fs.FileInfo

	// Dated means that the file keeps its modification time. Modules can depend on that time.
	Dated bool
}

// List returns the entries under dir in a fixed order. It leaves out each path for which skip returns
// true, and everything under that path. skip may be nil.
func List(dir string, skip func(path string) bool) ([]Entry, error) {
	var entries []Entry
	err := fs.WalkDir(os.DirFS(dir), ".", func(p string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || p == ".":
			return err
		case skip != nil && skip(p):
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		case d.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0: // A socket or the like.
			return nil
		}
		info, err := d.Info()
		entries = append(entries, Entry{Path: p, Info: info})
		return err
	})
	return entries, err
}

// Pack makes a blob of some entries of dir.
func Pack(dir string, entries []Entry) (*blob.Blob, error) {
	return blob.Write(func(w io.Writer) error { return write(w, dir, entries) })
}

// Digest returns the digest that Pack would give, and holds nothing in memory.
func Digest(dir string, entries []Entry) (string, error) {
	sum := sha256.New()
	err := write(sum, dir, entries)
	return hex.EncodeToString(sum.Sum(nil)), err
}

func write(w io.Writer, dir string, entries []Entry) error {
	tw := tar.NewWriter(w)
	if err := Add(tw, "", dir, entries); err != nil {
		return err
	}
	return tw.Close()
}

// Add writes some entries of dir to an archive, with a prefix before their names.
func Add(tw *tar.Writer, prefix, dir string, entries []Entry) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, e := range entries {
		if err := pack(tw, prefix, root, e); err != nil {
			return fmt.Errorf("cannot pack %s: %w", e.Path, err)
		}
	}
	return nil
}

func pack(tw *tar.Writer, prefix string, root *os.Root, e Entry) error {
	h := &tar.Header{Name: prefix + e.Path, Mode: int64(e.Info.Mode().Perm())}
	switch {
	case e.Info.IsDir():
		h.Typeflag = tar.TypeDir
		return tw.WriteHeader(h)
	case e.Info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(e.Path)
		if err != nil {
			return err
		}
		h.Typeflag, h.Linkname = tar.TypeSymlink, target
		return tw.WriteHeader(h)
	}
	f, err := root.Open(e.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	h.Typeflag, h.Size = tar.TypeReg, e.Info.Size()
	if e.Dated {
		h.Format, h.ModTime = tar.FormatPAX, e.Info.ModTime()
	}
	if err := tw.WriteHeader(h); err != nil {
		return err
	}
	_, err = io.CopyN(tw, f, h.Size)
	return err
}
