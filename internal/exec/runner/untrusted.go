package runner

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

// Module code can put a link or a pipe at any path within the parts of the folder
// that it can write, and the runner is outside the sandbox. So it reaches such
// paths by these methods alone, which stay inside the path's part.

func (f folder) within(path string, do func(part *os.Root, name string) error) error {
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

func (f folder) read(path string) (content []byte, err error) {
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

func (f folder) write(path string, content []byte, mode fs.FileMode) error {
	return f.within(path, func(part *os.Root, name string) error {
		return tarball.WriteFile(part, name, bytes.NewReader(content), mode)
	})
}

// remove succeeds if there is no such file.
func (f folder) remove(path string) error {
	if err := f.within(path, (*os.Root).Remove); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
