package survey

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// want notes a file to be considered.
func (r *reader) want(path string, needed bool) {
	was, known := r.wanted[path]
	if r.wanted[path] = was || needed; !known {
		r.queue = append(r.queue, path)
	}
}

// sweep asks for the files under a folder whose paths from there match, and returns
// those. match is asked about a folder that is left, with a slash at its end. A sweep
// with a key is made once.
func (r *reader) sweep(dir, key string, needed bool, match func(name string) bool) (found []string) {
	top := r.abs(dir)
	if key != "" && r.swept[top+unknown+key] {
		return nil
	}
	r.swept[top+unknown+key] = true
	var walk func(name string, chain []string)
	walk = func(name string, chain []string) {
		at := filepath.Join(top, filepath.FromSlash(name))
		target, err := filepath.EvalSymlinks(at)
		switch {
		case err != nil || isInternal(r.rel(at)) || slices.ContainsFunc(chain, func(above string) bool { return within(target, above) }):
		case isFile(at) && match(name):
			found = append(found, name)
			r.want(at, needed)
		case isFile(at):
		case r.ignored(at, true) != "" && !r.includesUnder(at):
			if match(name + "/") {
				r.leave(at, Left{Reason: r.ignored(at, true), Needed: needed})
			}
		default:
			entries, _ := os.ReadDir(at) // The engine cannot read it either.
			for _, e := range entries {
				walk(path.Join(name, e.Name()), append(slices.Clip(chain), target))
			}
		}
	}
	if walk("", nil); found != nil {
		r.reach(r.root, dir)
	}
	return found
}

// isInternal reports whether a path is Git's or the engine's own.
func isInternal(path string) bool {
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(path), "/"), func(s string) bool { return s == ".git" || s == ".terraform" })
}

func (r *reader) included(path string) bool {
	return slices.ContainsFunc(r.opts.Include, func(name string) bool { return within(r.abs(name), path) })
}

func (r *reader) includesUnder(dir string) bool {
	return slices.ContainsFunc(r.opts.Include, func(name string) bool { return within(dir, r.abs(name)) })
}

// ignored says which rule leaves out a path, if one does.
func (r *reader) ignored(path string, isDir bool) string {
	if by := r.ignores.by(path, isDir); by != "" && !r.included(path) {
		return "ignored by " + r.rel(by)
	}
	return ""
}

// barred says why a file cannot be among a Workspace's, whatever is in it.
func (r *reader) barred(path string) string {
	switch name := r.rel(path); {
	case isInternal(name):
		return "it is Git's or the engine's own"
	case strings.Contains(name, ".tfstate"):
		return "it is another state, or a copy"
	case strings.HasSuffix(strings.TrimSuffix(name, ".json"), ".tfvars"):
		return "variables that the engine does not load by itself: take them with --var-file"
	case strings.Contains(name, ".tftest.") || strings.Contains(name, ".tofutest."):
		return "a test"
	case !utf8.ValidString(name):
		return "its name is not UTF-8"
	}
	return ""
}
