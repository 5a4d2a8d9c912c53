// Package install finds an engine's binary. It uses the binary on PATH, or downloads an exact version,
// verifies the publisher's signature, and keeps the binary for later runs.
package install

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// The errors that Find wraps.
var (
	ErrNotOnPath      = errors.New("not on the provider's PATH")
	ErrInvalidVersion = errors.New("not an exact version")
	ErrUnknownVersion = errors.New("no such release")
	ErrUnreachable    = errors.New("the download failed")
	ErrSignature      = errors.New("the release's checksums are not signed by the trusted key")
	ErrChecksum       = errors.New("the archive does not match its signed checksum")
)

// A Mirror is where an engine's releases come from. docs/engines.md has the layouts.
type Mirror struct {
	// URL may hold a user and a password. Empty means the engine's official download site.
	URL string
	// PublicKey is the armoured OpenPGP key that signed the releases. Empty means the publisher's key.
	PublicKey string
}

// Options configure an Installer.
type Options struct {
	// Dir holds the installed versions. It is created when needed, and may be emptied between runs.
	Dir string

	OpenTofu  Mirror
	Terraform Mirror
}

// A Binary is an engine that is ready to run.
type Binary struct {
	// Path is absolute.
	Path string
	// Version has no "v" prefix.
	Version string
}

// An Installer finds engines. It is safe for concurrent use.
type Installer struct {
	dir       string
	engines   map[run.EngineName]engine
	transport http.RoundTripper

	flights singleflight.Group
	probes  sync.Map // path to probe
}

// An engine holds what differs between installing OpenTofu and installing Terraform.
type engine struct {
	name    run.EngineName
	command string
	mirror  Mirror
	// download writes the verified binary to dir/command.
	download func(ctx context.Context, from *mirrorClient, version, dir string) error
}

// New returns an Installer. It touches neither the disk nor the network.
func New(o Options) *Installer {
	return &Installer{
		dir:       o.Dir,
		transport: newTransport(),
		engines: map[run.EngineName]engine{
			run.OpenTofu:  {name: run.OpenTofu, command: "tofu", mirror: o.OpenTofu.orElse(openTofuReleases), download: downloadOpenTofu},
			run.Terraform: {name: run.Terraform, command: "terraform", mirror: o.Terraform.orElse(terraformReleases), download: downloadTerraform},
		},
	}
}

func (m Mirror) orElse(url string) Mirror {
	if m.URL == "" {
		m.URL = url
	}
	return m
}

// exactVersion matches one release. A tenant chooses the version, so the pattern also has to make it
// safe to use in a path and in a URL.
var exactVersion = regexp.MustCompile(`^((0|[1-9]\d{0,8})\.){2}(0|[1-9]\d{0,8})(-[a-z][a-z0-9]{0,31})?$`)

// Find returns the engine on PATH if version is empty or matches that engine. Otherwise it returns
// that exact version, which it downloads the first time. A "v" prefix is accepted.
func (i *Installer) Find(ctx context.Context, name run.EngineName, version string) (Binary, error) {
	e, ok := i.engines[name]
	if !ok {
		return Binary{}, fmt.Errorf("%q is not an engine: set engine.name to %s or %s", name, run.OpenTofu, run.Terraform)
	}
	if version == "" {
		return i.onPath(ctx, e)
	}
	exact := strings.TrimPrefix(strings.TrimSpace(version), "v")
	if !exactVersion.MatchString(exact) {
		return Binary{}, fmt.Errorf("%q is %w: set engine.version to one release, such as 1.11.5", version, ErrInvalidVersion)
	}

	// A missing or broken engine on PATH does not matter to someone who names a version.
	if b, err := i.onPath(ctx, e); err == nil && b.Version == exact {
		return b, nil
	}

	path, err := filepath.Abs(filepath.Join(i.dir, e.command+"-"+exact, e.command))
	if err == nil {
		_, err = i.share(ctx, "install "+path, func(ctx context.Context) (string, error) {
			return path, i.install(ctx, e, exact, path)
		})
	}
	if err != nil {
		return Binary{}, fmt.Errorf("cannot install %s %s: %w", name, exact, err)
	}
	return Binary{Path: path, Version: exact}, nil
}

// Installed returns the folders of the downloaded versions. Any may be removed
// while no run needs it.
func (i *Installer) Installed() []string {
	var dirs []string
	entries, _ := os.ReadDir(i.dir) // If the folder is missing, nothing is installed.
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), stagePrefix) {
			dirs = append(dirs, filepath.Join(i.dir, e.Name()))
		}
	}
	return dirs
}

// share runs work once for all concurrent callers with the same key. If a caller's context ends, work
// goes on for the other callers, so work must set its own timeout.
func (i *Installer) share(ctx context.Context, key string, work func(context.Context) (string, error)) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case r := <-i.flights.DoChan(key, func() (any, error) { return work(context.WithoutCancel(ctx)) }):
		result, _ := r.Val.(string)
		return result, r.Err
	}
}
