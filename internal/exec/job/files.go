package job

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/provideriac/provider-iac/internal/tarball"
)

const copyBuffer = 1 << 20

// sendFiles writes a file, or the files under a folder, as an archive. It is not
// compressed, which for a large provider would cost more than the transfer.
func sendFiles(w io.Writer, path string) error {
	top, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, copyBuffer)
	tw := tar.NewWriter(buffered)
	if err := filepath.WalkDir(top, func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		as, _ := filepath.Rel(top, name) // It is under top.
		if as == "." {
			as = filepath.Base(path)
		}
		return sendFile(tw, name, as)
	}); err != nil {
		return err
	}
	return errors.Join(tw.Close(), buffered.Flush())
}

// sendFile follows a link, as a mirror's packages may be made of them.
func sendFile(tw *tar.Writer, name, as string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if err := tw.WriteHeader(&tar.Header{Name: filepath.ToSlash(as), Size: info.Size(), Mode: int64(info.Mode().Perm())}); err != nil {
		return err
	}
	_, err = io.Copy(tw, file)
	return err
}

// receiveFiles unpacks what sendFiles wrote into a folder, read-only.
func receiveFiles(r io.Reader, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for tr := tar.NewReader(bufio.NewReaderSize(r, copyBuffer)); ; {
		h, err := tr.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = tarball.WriteFile(root, h.Name, tr, h.FileInfo().Mode()&0o111|0o444)
		}
		if err != nil {
			return err
		}
	}
}
