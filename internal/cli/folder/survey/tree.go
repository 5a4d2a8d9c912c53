package survey

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// A tree resolves paths around the root module, and decides which of them may be imported.
type tree struct {
	// root is the root module's folder. top is the highest folder that the code refers to.
	root, top string

	// include has the values of --include, which override the ignore files.
	include []string
	ignores *ignores
}

// abs resolves a path that is relative to the root module.
func (t *tree) abs(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(t.root, filepath.FromSlash(name))
}

func (t *tree) rel(path string) string { return relative(t.root, path) }

func relative(from, path string) string {
	rel, err := filepath.Rel(from, path)
	if err != nil {
		return path
	}
	return filepath.ToSlash(rel)
}

func within(dir, path string) bool {
	return filepath.IsLocal(relative(dir, path))
}

// reach widens the tree so that it contains every folder that a relative path passes through. For example,
// ../app/x needs the parent folder even though the path leads back into app.
func (t *tree) reach(from, name string) {
	for segment := range strings.SplitSeq(filepath.ToSlash(filepath.Clean(name)), "/") {
		if segment == ".." {
			from = filepath.Dir(from)
		}
	}
	for !within(t.top, from) && t.top != filepath.Dir(t.top) {
		t.top = filepath.Dir(t.top)
	}
}

// isInternal reports whether a path is in .git or .terraform.
func isInternal(path string) bool {
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(path), "/"), func(s string) bool { return s == ".git" || s == ".terraform" })
}

func (t *tree) included(path string) bool {
	return slices.ContainsFunc(t.include, func(name string) bool { return within(t.abs(name), path) })
}

func (t *tree) includesUnder(dir string) bool {
	return slices.ContainsFunc(t.include, func(name string) bool { return within(dir, t.abs(name)) })
}

// ignored names the ignore file that excludes a path, for the user. It returns "" if the path is not
// ignored.
func (t *tree) ignored(path string, isDir bool) string {
	if by := t.ignores.by(path, isDir); by != "" && !t.included(path) {
		return "ignored by " + t.rel(by)
	}
	return ""
}

// excluded says why a file can never be an inline file, whatever its content. It returns "" for any other
// file.
func (t *tree) excluded(path string) string {
	switch name := t.rel(path); {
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

func (t *tree) ignoredTarget(path, target string) string {
	if target == path || t.included(path) {
		return ""
	}
	return t.ignored(target, false)
}
