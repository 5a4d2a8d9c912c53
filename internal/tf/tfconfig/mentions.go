package tfconfig

import (
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	wordPattern = regexp.MustCompile(`[\pL\pN\pM_.-]+`)
	// escapePattern matches an escape such as \n, whose letter is not part of the next word.
	escapePattern = regexp.MustCompile(`\\[nrt]`)
	// parentPattern matches the most that could belong to a path: up to the end of the string or line,
	// and at most 1,000 characters.
	parentPattern = regexp.MustCompile(`^[^"\\\r\n\x00]{0,1000}`)
)

// mentions tells which file names occur in configuration.
type mentions struct {
	words map[string]bool
	texts []string
}

func findMentions(modules map[string]*Config) *mentions {
	m := &mentions{words: map[string]bool{}}
	for _, c := range modules {
		for _, text := range c.texts {
			m.add(text)
		}
	}
	return m
}

func (m *mentions) add(text string) {
	m.texts = append(m.texts, text)
	for _, word := range wordPattern.FindAllString(escapePattern.ReplaceAllString(text, " "), -1) {
		m.words[word] = true
	}
}

// has reports whether a file name occurs. It matches whole names, so "data.yaml" is not found in
// "metadata.yaml".
func (m *mentions) has(name string) bool {
	if wordPattern.FindString(name) == name {
		return m.words[name]
	}
	return slices.ContainsFunc(m.texts, func(text string) bool { return strings.Contains(text, name) })
}

// parentPaths finds each "../" path in text, resolves it from each of the bases, and returns the
// results that exist.
func parentPaths(text string, bases ...string) []string {
	var paths []string
	for written := range writtenParentPaths(text) {
		for _, base := range bases {
			if path, ok := longestPath(base, written); ok && !within(path, base) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// writtenParentPaths yields the most that could belong to each "../" path in text.
func writtenParentPaths(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; ; {
			start := strings.Index(rest, "../")
			if start < 0 || !yield(parentPattern.FindString(rest[start:])) {
				return
			}
			rest = rest[start:]
			for strings.HasPrefix(rest, "../") {
				rest = rest[len("../"):]
			}
		}
	}
}

// longestPath returns the longest prefix of written that exists on disk. The text alone does not show
// where a path ends, because a space may be part of a name or may separate a command's arguments. If
// the path has an interpolation or a wildcard, the result is the folder before that part.
func longestPath(base, written string) (string, bool) {
	for end := len(written); end > 0; end = strings.LastIndexAny(written[:end], " \t'`;,:&|<>()$%*?[{") {
		candidate := written[:end]
		if end < len(written) && strings.ContainsRune("$%*?[{", rune(written[end])) {
			candidate = candidate[:strings.LastIndex(candidate, "/")]
		}
		path := filepath.Join(base, filepath.FromSlash(candidate))
		if _, err := os.Lstat(path); err == nil {
			return path, true
		}
	}
	return "", false
}
