package tarball

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"

	"github.com/provideriac/provider-iac/internal/model/blob"
)

// A Member is one header of an archive, with a reader for the content that follows it.
type Member struct {
	*tar.Header

	// Content is valid only until the next member is read.
	Content io.Reader
}

// Read yields the members of a tar stream in order. If the stream is damaged, the last thing that
// it yields is an error. Read checks no names or sizes, so write members only through an os.Root.
func Read(r io.Reader) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		tr := tar.NewReader(r)
		for {
			h, err := tr.Next()
			if errors.Is(err, io.EOF) || !yield(Member{Header: h, Content: tr}, err) || err != nil {
				return
			}
		}
	}
}

// Unpack extracts a blob into dir. It leaves out each path for which skip returns true. skip may
// be nil.
func Unpack(ctx context.Context, l blob.Loader, b *blob.Blob, dir string, skip func(path string) bool) error {
	return blob.Stream(ctx, l, b, func(r io.Reader) error {
		return Extract(r, dir, func(h *tar.Header) bool { return skip == nil || !skip(h.Name) })
	})
}

// Names returns the paths in a blob.
func Names(ctx context.Context, l blob.Loader, b *blob.Blob) (names []string, err error) {
	err = blob.Stream(ctx, l, b, func(r io.Reader) error {
		for m, err := range Read(r) {
			if err != nil {
				return err
			}
			names = append(names, m.Name)
		}
		return nil
	})
	return names, err
}

// Extract writes a tar stream's members under dir, and never outside it. It replaces files that
// are already there. filter sees each header first, may change it, and returns false to skip it.
//
// Extract sets no limits, and keeps symbolic links wherever they point. Package fetch has stricter
// rules for the archives that it downloads.
func Extract(r io.Reader, dir string, filter func(*tar.Header) bool) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for m, err := range Read(r) {
		if err != nil {
			return err
		}
		if !filter(m.Header) {
			continue
		}
		if err := extractMember(root, m.Header, m.Content); err != nil {
			return fmt.Errorf("cannot unpack %s: %w", m.Name, err)
		}
	}
	return nil
}

func extractMember(root *os.Root, h *tar.Header, content io.Reader) error {
	mode := h.FileInfo().Mode().Perm()
	if h.Typeflag == tar.TypeDir {
		return root.MkdirAll(h.Name, mode|0o700)
	}
	if h.Typeflag == tar.TypeSymlink {
		if err := clearPath(root, h.Name); err != nil {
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
	if err := clearPath(root, name); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Chmod(mode), f.Close())
}

// clearPath creates the folders above name, and removes any file or link at name.
func clearPath(root *os.Root, name string) error {
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
