package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	installTimeout = 15 * time.Minute
	stagePrefix    = ".download-"
)

// install makes sure that path holds that version of the engine. A binary is moved to path only after
// it has been verified and has run once, so a file at path needs no further check.
func (i *Installer) install(ctx context.Context, e engine, version, path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()

	from, err := newMirrorClient(e.mirror, i.transport)
	if err != nil {
		return err
	}
	stage, err := newStagingFolder(filepath.Dir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)

	if err := e.download(ctx, from, version, stage); err != nil {
		// The libraries hide a failed request, or report it as a bad checksum.
		if from.failure != nil {
			return from.failure
		}
		return err
	}

	staged := filepath.Join(stage, e.command)
	if err := finishBinary(staged); err != nil {
		return err
	}
	got, err := askVersion(ctx, staged)
	if err != nil {
		return fmt.Errorf("cannot run the downloaded binary: %w", err)
	}
	// A mirror could pass off an older release, with a good signature, under this one's name.
	if got != version {
		return fmt.Errorf("%w: %s serves version %s in its place", ErrUnknownVersion, from.url, got)
	}

	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.Rename(staged, path)
}

// newStagingFolder makes a temporary folder in dir. It also removes the staging folders that were left
// by processes that died during a download.
func newStagingFolder(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasPrefix(entry.Name(), stagePrefix) && time.Since(info.ModTime()) > 2*installTimeout {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name())) // At worst it stays until the next download.
		}
	}
	return os.MkdirTemp(dir, stagePrefix)
}

// finishBinary makes a binary executable and read-only, and syncs it to disk, so that a crash cannot
// leave a partial binary installed.
func finishBinary(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("cannot find the engine in its archive: %w", err)
	}
	defer f.Close()
	if err := f.Chmod(0o555); err != nil {
		return err
	}
	return f.Sync()
}
