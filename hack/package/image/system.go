package image

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// The cached layer is named after the code that decides its content.
var (
	//go:embed recipe.go
	recipeSource string
	//go:embed conda.go
	condaSource string
	//go:embed system.go
	systemSource string
)

// systemLayer returns all of the image but the provider.
func systemLayer(ctx context.Context, root, arch string) (*layer, error) {
	key := sha256.Sum256([]byte(recipeSource + condaSource + systemSource))
	stem := filepath.Join(root, ".tools", "image", fmt.Sprintf("system-%s-%x", arch, key[:8]))
	if cached := (&layer{file: stem + ".tar.gz"}); readJSON(stem+".json", cached) == nil {
		if _, err := cached.Size(); err == nil {
			return cached, nil
		}
	}
	packages, err := fetch(ctx, arch)
	if err != nil {
		return nil, err
	}
	s := &system{packages: packages, files: tree{}, used: map[*condaPackage]bool{}}
	if err := s.assemble(); err != nil {
		return nil, err
	}
	built, err := s.files.layer(stem + ".tar.gz")
	if err != nil {
		return nil, err
	}
	hashes, err := json.Marshal(built)
	if err != nil {
		return nil, err
	}
	return built, os.WriteFile(stem+".json", hashes, 0o644)
}

// A system is a root file system in the making.
type system struct {
	packages []*condaPackage
	files    tree
	used     map[*condaPackage]bool
}

func (s *system) assemble() error {
	for _, i := range ingredients {
		for _, pattern := range i.files {
			if err := s.take(i.name, pattern); err != nil {
				return err
			}
		}
	}
	for _, name := range baseLibraries {
		if err := s.addLibrary(name); err != nil {
			return err
		}
	}
	for p := range s.used {
		if err := s.credit(p); err != nil {
			return err
		}
	}
	s.files[certificates] = s.files[installed("ssl/cacert.pem")]
	maps.Copy(s.files, skeleton())
	return nil
}

func installed(name string) string { return path.Join(prefix[1:], name) }

// take adds the files of one package that match a pattern.
func (s *system) take(name, pattern string) error {
	i := slices.IndexFunc(s.packages, func(p *condaPackage) bool { return p.Name == name })
	if i < 0 {
		return fmt.Errorf("%s was not installed", name)
	}
	p, before := s.packages[i], len(s.files)
	for _, file := range p.Paths {
		if !doublestar.MatchUnvalidated(pattern, file.Path) {
			continue
		}
		if target, err := os.Readlink(filepath.Join(p.Dir, file.Path)); err == nil {
			s.files[installed(file.Path)] = entry{link: target}
		} else if err := s.add(p, file.Path, installed(file.Path)); err != nil {
			return err
		}
	}
	if len(s.files) == before {
		return fmt.Errorf("%s %s has no %s", p.Name, p.Version, pattern)
	}
	return nil
}

// add adds one file, and the libraries that it needs.
func (s *system) add(p *condaPackage, from, to string) error {
	e, err := p.read(from)
	if err != nil {
		return err
	}
	s.files[to], s.used[p] = e, true
	libraries, err := needs(e.content)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", from, err)
	}
	for _, name := range libraries {
		if err := s.addLibrary(name); err != nil {
			return fmt.Errorf("%s: %w", from, err)
		}
	}
	return nil
}

// addLibrary adds a library under the name that programs ask for. The loader is one that libc needs.
func (s *system) addLibrary(name string) error {
	to := installed("lib/" + name)
	if _, ok := s.files[to]; ok {
		return nil
	}
	for _, p := range s.packages {
		for _, file := range p.Paths {
			if dir, base := path.Split(file.Path); base == name && doublestar.MatchUnvalidated("{lib,*/sysroot/lib,*/sysroot/lib64}/", dir) {
				return s.add(p, file.Path, to)
			}
		}
	}
	return fmt.Errorf("no package has the library %s", name)
}

// credit adds a package's record and its licences.
func (s *system) credit(p *condaPackage) error {
	content, err := json.MarshalIndent(p.record, "", "  ")
	if err != nil {
		return err
	}
	s.files[installed(fmt.Sprintf("conda-meta/%s-%s-%s.json", p.Name, p.Version, p.Build))] = entry{content: content, mode: 0o644}
	licences := os.DirFS(filepath.Join(p.Dir, "info", "licenses"))
	return doublestar.GlobWalk(licences, "**", func(name string, _ fs.DirEntry) error {
		content, err := fs.ReadFile(licences, name)
		s.files[installed(path.Join("share/licenses", p.Name, name))] = entry{content: content, mode: 0o644}
		return err
	}, doublestar.WithFilesOnly())
}
