package install

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

const probeTimeout = 2 * time.Minute

// A probe is the version that a binary reported. It is valid until the file changes.
type probe struct {
	file    fs.FileInfo
	version string
}

func (p probe) describes(file fs.FileInfo) bool {
	return os.SameFile(p.file, file) && p.file.Size() == file.Size() && p.file.ModTime().Equal(file.ModTime())
}

func (i *Installer) onPath(ctx context.Context, e engine) (Binary, error) {
	path, err := exec.LookPath(e.command)
	if err != nil {
		return Binary{}, fmt.Errorf("%s is %w: install %s there, or set engine.version to have it downloaded", e.command, ErrNotOnPath, e.name)
	}
	version, err := i.share(ctx, "probe "+path, func(ctx context.Context) (string, error) {
		file, err := os.Stat(path)
		if err != nil {
			return "", err
		}
		known, _ := i.probes.Load(path)
		if p, ok := known.(probe); ok && p.describes(file) {
			return p.version, nil
		}
		version, err := askVersion(ctx, path)
		if err == nil {
			i.probes.Store(path, probe{file: file, version: version})
		}
		return version, err
	})
	if err != nil {
		return Binary{}, fmt.Errorf("cannot tell the version of %s: %w", path, err)
	}
	return Binary{Path: path, Version: version}, nil
}

// askVersion runs the binary to learn its version.
//
// It retries on ETXTBSY. If this process forks while the binary is being written, the fork holds the
// file open until it calls exec, and until then the binary cannot be run. Once askVersion has
// succeeded, no later run can hit that error.
func askVersion(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	out, err := versionCommand(ctx, path).Output()
	for errors.Is(err, syscall.ETXTBSY) {
		time.Sleep(10 * time.Millisecond)
		out, err = versionCommand(ctx, path).Output()
	}
	if err != nil {
		return "", err
	}

	// OpenTofu uses this JSON name too. Warnings about the CLI configuration may come before the JSON.
	var reply struct {
		Version string `json:"terraform_version"`
	}
	out = out[max(0, bytes.IndexByte(out, '{')):]
	if err := json.NewDecoder(bytes.NewReader(out)).Decode(&reply); err != nil || reply.Version == "" {
		return "", errors.New("`version -json` printed no version")
	}
	return reply.Version, nil
}

func versionCommand(ctx context.Context, path string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, "version", "-json")
	cmd.Dir = "/" // The command reads a lock file in its working directory.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TF_") })
	cmd.Env = append(cmd.Env, "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE="+os.DevNull)
	cmd.WaitDelay = time.Second
	return cmd
}
