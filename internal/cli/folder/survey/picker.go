package survey

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A picker collects the files that the code may need, and records which of them are left out.
type picker struct {
	tree *tree

	// wanted has each candidate file. The value is true if the code is known to use the file.
	// queue has the same files in the order in which they were found.
	wanted map[string]bool
	queue  []string

	// walked has the calls of wantUnder that need not be repeated.
	walked map[string]bool
	left   map[string]Left

	// handled are the files that are imported in some other way than inline, such as the state.
	handled map[string]bool
}

func newPicker(t *tree) *picker {
	return &picker{tree: t, wanted: map[string]bool{}, walked: map[string]bool{}, left: map[string]Left{}, handled: map[string]bool{}}
}

// want adds a file to the candidates.
func (p *picker) want(path string, needed bool) {
	was, known := p.wanted[path]
	p.wanted[path] = was || needed
	if !known {
		p.queue = append(p.queue, path)
	}
}

// wantUnder adds the files under dir whose relative paths match, and returns those paths. For an ignored
// folder, match gets the folder's path with a trailing slash. Calls with the same dir and the same
// non-empty key walk only once.
func (p *picker) wantUnder(dir, key string, needed bool, match func(name string) bool) (found []string) {
	top := p.tree.abs(dir)
	if key != "" && p.walked[top+unknown+key] {
		return nil
	}
	p.walked[top+unknown+key] = true
	var walk func(name string, chain []string)
	walk = func(name string, chain []string) {
		at := filepath.Join(top, filepath.FromSlash(name))
		target, err := filepath.EvalSymlinks(at)
		switch {
		case err != nil || isInternal(p.tree.rel(at)) || slices.ContainsFunc(chain, func(above string) bool { return within(target, above) }):
		case isFile(at) && match(name):
			found = append(found, name)
			p.want(at, needed)
		case isFile(at):
		case p.tree.ignored(at, true) != "" && !p.tree.includesUnder(at):
			if match(name + "/") {
				p.leave(at, Left{Reason: p.tree.ignored(at, true), Needed: needed})
			}
		default:
			entries, _ := os.ReadDir(at) // The engine cannot use an unreadable folder either.
			for _, e := range entries {
				walk(path.Join(name, e.Name()), append(slices.Clip(chain), target))
			}
		}
	}
	walk("", nil)
	if found != nil {
		p.tree.reach(p.tree.root, dir)
	}
	return found
}

// wantLike adds every file that a path with unknown parts could name.
func (p *picker) wantLike(name string) {
	known, _, _ := strings.Cut(name, unknown)
	dir, _ := path.Split(known)
	pattern := regexp.MustCompile("^(?s:" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(name[len(dir):], unknown)), unknown, ".*") + ")$")
	p.wantUnder(dir, name, false, pattern.MatchString)
}

// wantNamedIn adds the files that a script or a template names.
func (p *picker) wantNamedIn(file, text string) {
	for _, word := range words(text) {
		if _, rest, ok := strings.Cut(word, "/"); ok && strings.ContainsAny(word[:1], "$/") {
			word = rest // As in $HERE/lib.sh.
		}
		for _, base := range []string{filepath.Dir(file), p.tree.root} {
			// Languages leave out the extension of what they import.
			for _, name := range []string{word, word + filepath.Ext(file)} {
				if named := filepath.Join(base, filepath.FromSlash(name)); isFile(named) {
					p.tree.reach(base, name)
					p.want(named, true)
				}
			}
		}
	}
}

func (p *picker) leave(path string, l Left) {
	l.Path, l.Needed = p.tree.rel(path), l.Needed || p.left[path].Needed
	p.left[path] = l
}

// noteUnused records the files that nothing refers to as left out. A folder with no used file becomes one
// entry.
func (p *picker) noteUnused(dir string) {
	entries, _ := os.ReadDir(dir) // Nothing in an unreadable folder is needed.
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		_, wanted := p.wanted[path]
		_, left := p.left[path]
		switch {
		case wanted || left || p.handled[path] || strings.HasPrefix(e.Name(), ".git") || strings.HasPrefix(e.Name(), ".terraform"):
		case e.IsDir() && p.uses(path):
			p.noteUnused(path)
		default:
			p.leave(path, Left{Reason: cmp.Or(p.tree.excluded(path), "nothing is seen to use it")})
		}
	}
}

func (p *picker) uses(dir string) bool {
	inside := func(path string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) }
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(p.wanted)), slices.Collect(maps.Keys(p.handled)), slices.Collect(maps.Keys(p.left))), inside)
}
