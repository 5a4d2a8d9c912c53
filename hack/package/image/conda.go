package image

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// A record identifies a package. Vulnerability scanners read it from conda-meta.
type record struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Build   string `json:"build"`
	Subdir  string `json:"subdir"`
	License string `json:"license"`
	SHA256  string `json:"sha256"`
}

// A condaPackage is unpacked in the client's cache. Files are read from there, since the copies in an
// environment have that environment's path written into them.
type condaPackage struct {
	record

	Dir   string      `json:"extracted_package_dir"`
	Paths []condaPath `json:"paths"`
}

type condaPath struct {
	Path        string `json:"_path"`
	Placeholder string `json:"prefix_placeholder"`
	Mode        string `json:"file_mode"`
}

// fetch downloads the selected packages, and all that they depend on.
func fetch(ctx context.Context, arch string, selections []selection) ([]*condaPackage, error) {
	subdir, ok := map[string]string{"amd64": "linux-64", "arm64": "linux-aarch64"}[arch]
	if !ok {
		return nil, errors.New("only amd64 and arm64 can be built")
	}
	client, err := condaClient()
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	env := filepath.Join(scratch, "env")
	args := []string{"create", "--yes", "--quiet", "--prefix", env, "--override-channels", "--channel", "conda-forge", "sysroot_" + subdir + "=" + glibc}
	for _, i := range selections {
		if i.version == "" {
			args = append(args, i.name)
		} else {
			args = append(args, i.name+"="+i.version)
		}
	}
	cmd := exec.CommandContext(ctx, client, args...)
	// The packages have to suit the image, not this machine.
	cmd.Env = append(os.Environ(), "CONDA_SUBDIR="+subdir, "CONDA_OVERRIDE_GLIBC="+glibc, "CONDA_OVERRIDE_LINUX=5.14")
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%s cannot get the packages: %w\n%s", client, err, out)
	}

	records, err := filepath.Glob(filepath.Join(env, "conda-meta", "*.json"))
	if err != nil {
		return nil, err
	}
	var packages []*condaPackage
	for _, file := range records {
		p := &condaPackage{}
		if err := readJSON(file, p); err != nil {
			return nil, err
		}
		if err := readJSON(filepath.Join(p.Dir, "info", "paths.json"), p); err != nil {
			return nil, err
		}
		if p.Subdir != subdir && p.Subdir != "noarch" {
			return nil, fmt.Errorf("%s gave %s for %s, not %s", client, p.Name, p.Subdir, subdir)
		}
		packages = append(packages, p)
	}
	return packages, nil
}

func condaClient() (string, error) {
	// A shell that ran a client's `init` may know it only as a function, and then exports its path.
	for _, name := range []string{"micromamba", "mamba", "conda", os.Getenv("MAMBA_EXE"), os.Getenv("CONDA_EXE")} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("none of micromamba, mamba and conda is on PATH: install one of them")
}

func readJSON[T any](file string, into *T) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, into); err != nil {
		return fmt.Errorf("cannot read %s: %w", file, err)
	}
	return nil
}

// read returns a file as it would be if the package were installed at prefix. It follows links.
func (p *condaPackage) read(name string) (entry, error) {
	file := filepath.Join(p.Dir, name)
	info, err := os.Stat(file)
	if err != nil {
		return entry{}, err
	}
	e := entry{mode: 0o644}
	if info.Mode()&0o100 != 0 {
		e.mode = 0o755
	}
	if e.content, err = os.ReadFile(file); err != nil {
		return entry{}, err
	}
	for _, other := range p.Paths {
		if other.Placeholder == "" {
			continue
		}
		same, err := os.Stat(filepath.Join(p.Dir, other.Path))
		if err == nil && os.SameFile(info, same) {
			e.content = relocate(e.content, other)
		}
	}
	return e, nil
}

// relocate replaces the folder that a file was built for with prefix. In a binary, each
// C string keeps its size: what follows the prefix moves up, and zeros fill the end.
func relocate(content []byte, file condaPath) []byte {
	from, to := []byte(file.Placeholder), []byte(prefix)
	if file.Mode != "binary" {
		return bytes.ReplaceAll(content, from, to)
	}
	content = slices.Clone(content)
	for rest := content; ; {
		start := bytes.Index(rest, from)
		if start < 0 {
			return content
		}
		text, after, _ := bytes.Cut(rest[start:], []byte{0})
		clear(text[copy(text, bytes.ReplaceAll(text, from, to)):])
		rest = after
	}
}
