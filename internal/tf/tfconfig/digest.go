package tfconfig

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Digest identifies the code that the engine loads: the path, executable bit and content of the files
// in and under each module folder, and of those that configuration names by a "../" path.
//
// Other modules, dot-folders, .git* files, Markdown and Kubernetes manifests count only where configuration
// mentions their name or that of a folder between them and the module. .terraform and .git never count,
// apart from the modules loaded from there, since they differ between two fetches of the same code.
func (t *Tree) Digest() (string, error) {
	loaded, err := t.Loaded()
	return loaded.Digest, err
}

// Loaded is a Digest, with what went into it. Paths are from the top of the source.
type Loaded struct {
	Digest string

	// Files count now. Reach are the folders and paths under which one could come to.
	Files map[string]bool
	Reach []string
}

// Loaded returns the Digest. Any further files, by their paths from the root module, count too.
func (t *Tree) Loaded(further ...string) (Loaded, error) {
	d := digester{tree: t, mentions: findMentions(t.modules), walked: map[visit]bool{}, entries: map[string]string{}, reach: map[string]bool{}}
	for _, folder := range slices.Sorted(maps.Keys(t.modules)) {
		if err := d.module(folder); err != nil {
			return Loaded{}, err
		}
	}
	for _, name := range further {
		if path := join(t.root, name); within(t.source.top, path) {
			if err := d.add(path, true); err != nil {
				return Loaded{}, err
			}
		}
	}
	loaded, sum := Loaded{Files: map[string]bool{}}, sha256.New()
	for _, path := range slices.Sorted(maps.Keys(d.entries)) {
		sum.Write(fmt.Appendf(nil, "%q %q\n", relative(t.root, path), d.entries[path]))
		loaded.Files[t.source.name(path)] = true
		if target, err := t.source.resolve(path); err == nil {
			loaded.Files[t.source.name(target)] = true
		}
	}
	loaded.Digest = hex.EncodeToString(sum.Sum(nil))
	for _, path := range slices.Sorted(maps.Keys(d.reach)) {
		if !d.reachesAbove(path) {
			loaded.Reach = append(loaded.Reach, t.source.name(path))
		}
	}
	return loaded, nil
}

func (d digester) reachesAbove(path string) bool {
	for path != filepath.Dir(path) {
		if path = filepath.Dir(path); d.reach[path] {
			return true
		}
	}
	return false
}

// A visit is a folder, and whether configuration names it.
type visit struct {
	folder string
	named  bool
}

type digester struct {
	tree     *Tree
	mentions mentions
	walked   map[visit]bool
	entries  map[string]string // path to description
	reach    map[string]bool
}

func (d digester) module(folder string) error {
	d.reach[folder] = true
	if err := d.walk(visit{folder: folder}); err != nil {
		return err
	}
	for name, text := range d.tree.modules[folder].texts {
		if err := d.add(filepath.Join(folder, name), true); err != nil {
			return err
		}
		// A path is relative to path.module, or else to the root, where the engine runs.
		for _, path := range parentPaths(text, folder, d.tree.root) {
			if within(path, folder) || !within(d.tree.source.top, path) {
				continue
			}
			if err := d.add(path, true); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d digester) walk(v visit) error {
	if d.walked[v] {
		return nil
	}
	d.walked[v] = true
	entries, err := os.ReadDir(v.folder)
	if err != nil {
		return d.tree.source.cannotRead(v.folder, err)
	}
	for _, entry := range entries {
		path := filepath.Join(v.folder, entry.Name())
		mentioned := d.mentions.has(entry.Name())
		if entry.Name() == ".terraform" || !mentioned && d.incidental(path, v.named) {
			continue
		}
		if err := d.add(path, mentioned || v.named); err != nil {
			return err
		}
	}
	return nil
}

// incidental reports whether path only happens to lie beside the code.
func (d digester) incidental(path string, inNamedFolder bool) bool {
	name := strings.ToLower(filepath.Base(path))
	if inNamedFolder {
		// An Approval can never be part of what it approves.
		manifests := d.tree.source.manifests(path)
		return len(manifests) > 0 && !slices.ContainsFunc(manifests, func(m manifest) bool { return !m.isApproval() })
	}
	if isFolder(path) {
		files, _ := d.tree.source.configFiles(path) // Walking it reports an unreadable folder.
		return strings.HasPrefix(name, ".") || len(files) > 0
	}
	return strings.HasPrefix(name, ".git") ||
		slices.Contains([]string{".md", ".markdown"}, filepath.Ext(name)) ||
		slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "kustomization"}, name) ||
		len(d.tree.source.manifests(path)) > 0
}

// add records a file or walks a folder. It follows a link only within the tree.
func (d digester) add(path string, named bool) error {
	s := d.tree.source
	d.reach[path] = true
	target, err := s.resolve(path)
	if err != nil {
		if link, err := os.Readlink(path); err == nil {
			d.entries[path] = "link " + link
		}
		return nil
	}
	if slices.Contains(strings.Split(s.name(target), "/"), ".git") {
		return nil
	}
	d.reach[target] = true
	info, err := os.Stat(target)
	switch {
	case err != nil:
		return s.cannotRead(path, err)
	case info.IsDir():
		return d.addFolder(path, target, named)
	case !info.Mode().IsRegular() || d.entries[path] != "":
		return nil
	}
	if d.entries[path], err = describe(target, info); err != nil {
		return s.cannotRead(path, err)
	}
	return nil
}

func (d digester) addFolder(path, target string, named bool) error {
	if path != target {
		d.entries[path] = "folder " + relative(d.tree.root, target)
	}
	// A module is walked by its own rules, and a link upwards would take in everything.
	if d.tree.modules[target] != nil || within(target, filepath.Dir(path)) {
		return nil
	}
	return d.walk(visit{folder: target, named: named})
}

func describe(path string, info fs.FileInfo) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return "", err
	}
	return fmt.Sprintf("file %t %x", info.Mode()&0o100 != 0, sum.Sum(nil)), nil
}
