// Package sparse shows a whole repository in a run's folder without copying it.
//
// At first each file and folder at the top of the repository is a symbolic link into a copy that runs may
// only read. Fill replaces the links along one path with real folders and a real file. So the run has its own
// copy of what it is known to use, and can still read all the rest.
//
// A Tree takes any absolute link for one of its own. That holds for fetched code, whose links are relative,
// but only until a module has run in the folder. So a Tree must not be used after that.
package sparse

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinkHops is the kernel's limit.
const maxLinkHops = 40

// A Tree is a folder in which repositories are mounted. Names are paths from its top, with slashes.
type Tree struct {
	top string

	// origins holds the folders that have been mounted.
	origins map[string]bool

	followed map[string]bool
	err      error
}

// New returns the Tree in a folder, which it creates.
func New(dir string) (*Tree, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	top, err := filepath.EvalSymlinks(dir)
	return &Tree{top: top, origins: map[string]bool{}, followed: map[string]bool{}}, err
}

// Name returns the name of an absolute path that has no links.
func (t *Tree) Name(file string) (string, error) {
	name, err := filepath.Rel(t.top, file)
	return filepath.ToSlash(name), err
}

func (t *Tree) path(name string) string { return filepath.Join(t.top, filepath.FromSlash(name)) }

// Mount shows the content of the absolute path origin at a name, which is an empty folder or does not exist.
func (t *Tree) Mount(name, origin string) error {
	t.origins[origin] = true
	return t.open(t.path(name), origin)
}

// open makes a real folder of links to the entries of origin.
func (t *Tree) open(dir, origin string) error {
	entries, err := os.ReadDir(origin)
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	for _, entry := range entries {
		if err != nil {
			break
		}
		from, to := filepath.Join(origin, entry.Name()), filepath.Join(dir, entry.Name())
		switch {
		case entry.Type() == fs.ModeSymlink:
			if from, err = os.Readlink(from); err == nil {
				err = os.Symlink(from, to)
			}
		case entry.IsDir() && slices.Contains([]string{".tf", ".tofu", ".json", ".tfvars"}, filepath.Ext(to)):
			err = t.open(to, from) // The engines would take a link of this name for a file to load.
		default:
			err = os.Symlink(from, to)
		}
	}
	return err
}

// Fill makes real what a name leads to, and each folder on the way. The name need not exist.
func (t *Tree) Fill(name string) error {
	_, links, err := Follow(t.top, name, t.replaceLink)
	for _, link := range links {
		t.followed[link] = true
	}
	t.err = cmp.Or(t.err, err)
	return err
}

// Err returns the first error of Fill, which its caller may have taken for a missing file.
func (t *Tree) Err() error { return t.err }

// Followed lists the repositories' own links that Fill has followed.
func (t *Tree) Followed() []string { return slices.Sorted(maps.Keys(t.followed)) }

// FillFiles is Fill for each file in a real folder.
func (t *Tree) FillFiles(folder string) error {
	entries, err := os.ReadDir(t.path(folder))
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if info, statErr := os.Stat(t.path(name)); err == nil && statErr == nil && !info.IsDir() {
			err = t.Fill(name)
		}
	}
	return err
}

// FillAll is like Fill, but also makes real all that is under the name. It leaves out each name there for
// which skip returns true. skip may be nil.
func (t *Tree) FillAll(ctx context.Context, name string, skip func(name string) bool) error {
	end, _, err := Follow(t.top, name, t.replaceLink)
	if err != nil || end == "" {
		return err
	}
	return t.fillUnder(ctx, end, skip)
}

func (t *Tree) fillUnder(ctx context.Context, name string, skip func(name string) bool) error {
	if err := cmp.Or(ctx.Err(), t.replaceLink(name)); err != nil {
		return err
	}
	if info, err := os.Lstat(t.path(name)); err != nil || !info.IsDir() {
		return err
	}
	entries, err := os.ReadDir(t.path(name))
	for _, entry := range entries {
		if child := path.Join(name, entry.Name()); err == nil && (skip == nil || !skip(child)) {
			err = t.fillUnder(ctx, child, skip)
		}
	}
	return err
}

// replaceLink does nothing unless a name is one of the Tree's own links.
func (t *Tree) replaceLink(name string) error {
	file := t.path(name)
	origin, _ := os.Readlink(file) // Anything else has no target.
	origin = filepath.Clean(origin)
	if !t.isInOrigin(origin) {
		return nil
	}
	info, err := os.Lstat(origin)
	if err == nil {
		err = os.Remove(file)
	}
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return t.open(file, origin)
	}
	return copyFile(file, origin, info.Mode().Perm())
}

func (t *Tree) isInOrigin(target string) bool {
	for dir := target; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if t.origins[dir] {
			return true
		}
	}
	return false
}

func copyFile(to, from string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}

// Follow resolves a name under top one step at a time, as the kernel does, and calls visit before each step.
// It returns the name that it ends at, and the links on the way. That name is empty if it would be outside top.
func Follow(top, name string, visit func(name string) error) (end string, links []string, err error) {
	end = "."
	for ahead := strings.Split(name, "/"); len(ahead) > 0; {
		next := path.Join(end, ahead[0])
		ahead = ahead[1:]
		if !filepath.IsLocal(next) {
			return "", links, nil
		}
		if err := visit(next); err != nil {
			return "", links, err
		}
		target, _ := os.Readlink(filepath.Join(top, filepath.FromSlash(next))) // Anything else has no target.
		switch {
		case target == "":
			end = next
		case path.IsAbs(target) || len(links) == maxLinkHops:
			return "", links, nil
		default:
			links, ahead = append(links, next), append(strings.Split(target, "/"), ahead...)
		}
	}
	return end, links, nil
}
