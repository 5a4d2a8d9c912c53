package workdir

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/provideriac/provider-iac/internal/tarball"
)

// maxRead is the size of the largest state or plan that is taken from a run.
const maxRead = 512 << 20

// within calls do with the part of the folder that holds path, and the name of path in that part.
//
// Module code can put a symbolic link or a pipe at any path in the parts that it can write, and
// the runner is outside the sandbox. So the runner must reach such paths only by Read, Write and
// Remove, which never leave the part.
func (f Folder) within(path string, do func(part *os.Root, name string) error) error {
	rel, err := filepath.Rel(string(f), path)
	if err != nil {
		return err
	}
	top, name, _ := strings.Cut(rel, string(filepath.Separator))
	part, err := os.OpenRoot(f.path(top))
	if err != nil {
		return err
	}
	defer part.Close()
	return do(part, name)
}

// Read returns the content of a regular file in the folder.
func (f Folder) Read(path string) (content []byte, err error) {
	err = f.within(path, func(part *os.Root, name string) error {
		file, err := part.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() || info.Size() > maxRead {
			return fmt.Errorf("%s is not a plain file of at most %d MiB", name, maxRead>>20)
		}
		content = make([]byte, info.Size())
		_, err = io.ReadFull(file, content)
		return err
	})
	return content, err
}

// Write replaces a file in the folder. It writes over a symbolic link, not through it.
func (f Folder) Write(path string, content []byte, mode fs.FileMode) error {
	return f.within(path, func(part *os.Root, name string) error {
		return tarball.WriteFile(part, name, bytes.NewReader(content), mode)
	})
}

// Remove deletes a file in the folder. It succeeds if there is no such file.
func (f Folder) Remove(path string) error {
	if err := f.within(path, (*os.Root).Remove); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
