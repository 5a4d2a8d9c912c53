// Package tarball packs folders into blobs and back. Equal folders give equal
// blobs, by whomever they were written and, unless dated, whenever.
package tarball

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/provideriac/provider-iac/internal/model/blob"
)

// An Entry is a file, folder or symbolic link.
type Entry struct {
	Path string
	Info fs.FileInfo

	// Dated files keep their time of modification, on which modules trigger.
	Dated bool
}

// List returns the entries under dir in a fixed order, without those that skip
// names and all that is under them.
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
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return blob.Write(func(w io.Writer) error {
		tw := tar.NewWriter(w)
		for _, e := range entries {
			if err := pack(tw, root, e); err != nil {
				return fmt.Errorf("cannot pack %s: %w", e.Path, err)
			}
		}
		return tw.Close()
	})
}

func pack(tw *tar.Writer, root *os.Root, e Entry) error {
	h := &tar.Header{Name: e.Path, Mode: int64(e.Info.Mode().Perm())}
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

// Unpack writes a blob's entries under dir, and never outside it. It leaves out
// those that skip names.
func Unpack(ctx context.Context, l blob.Loader, b *blob.Blob, dir string, skip func(path string) bool) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return blob.Stream(ctx, l, b, func(r io.Reader) error {
		tr := tar.NewReader(r)
		for {
			h, err := tr.Next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			if skip != nil && skip(h.Name) {
				continue
			}
			if err := unpack(root, h, tr); err != nil {
				return fmt.Errorf("cannot unpack %s: %w", h.Name, err)
			}
		}
	})
}

func unpack(root *os.Root, h *tar.Header, content io.Reader) error {
	mode := h.FileInfo().Mode().Perm()
	if h.Typeflag == tar.TypeDir {
		return root.MkdirAll(h.Name, mode|0o700)
	}
	if h.Typeflag == tar.TypeSymlink {
		if err := makeWay(root, h.Name); err != nil {
			return err
		}
		return root.Symlink(h.Linkname, h.Name)
	}
	if err := WriteFile(root, h.Name, content, mode); err != nil || h.ModTime.Unix() <= 0 {
		return err
	}
	return root.Chtimes(h.Name, h.ModTime, h.ModTime)
}

// WriteFile replaces a file under root, with exactly the given mode. It writes
// over a symbolic link, not through it.
func WriteFile(root *os.Root, name string, content io.Reader, mode fs.FileMode) error {
	if err := makeWay(root, name); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Chmod(mode), f.Close())
}

func makeWay(root *os.Root, name string) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
