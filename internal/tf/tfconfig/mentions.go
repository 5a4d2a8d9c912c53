package tfconfig

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	wordPattern = regexp.MustCompile(`[\pL\pN\pM_.-]+`)
	// escapePattern keeps the "n" of a "\n" off the next word.
	escapePattern = regexp.MustCompile(`\\[nrt]`)
	// A path ends with its string or line at the latest, and is no longer than a system allows.
	parentPattern = regexp.MustCompile(`^[^"\\\r\n\x00]{0,1000}`)
)

// mentions tells which file names occur in configuration.
type mentions struct {
	words map[string]bool
	texts []string
}

func findMentions(modules map[string]*Config) mentions {
	m := mentions{words: map[string]bool{}}
	for _, c := range modules {
		for _, text := range c.texts {
			m.texts = append(m.texts, text)
			for _, word := range wordPattern.FindAllString(escapePattern.ReplaceAllString(text, " "), -1) {
				m.words[word] = true
			}
		}
	}
	return m
}

// has matches whole names, so that "data.yaml" is not found in "metadata.yaml".
func (m mentions) has(name string) bool {
	if wordPattern.FindString(name) == name {
		return m.words[name]
	}
	return slices.ContainsFunc(m.texts, func(text string) bool { return strings.Contains(text, name) })
}

// parentPaths returns what exists at each "../" path in text, from each of the bases.
func parentPaths(text string, bases ...string) []string {
	var paths []string
	for {
		start := strings.Index(text, "../")
		if start < 0 {
			return paths
		}
		text = text[start:]
		written := parentPattern.FindString(text)
		for _, base := range bases {
			if path, ok := longestPath(base, written); ok && !within(path, base) {
				paths = append(paths, path)
			}
		}
		for strings.HasPrefix(text, "../") {
			text = text[len("../"):]
		}
	}
}

// longestPath finds where a path ends, which the text alone cannot tell: names hold spaces, and so do commands.
// A path that is partly computed, or a pattern, stands for the folder before that part.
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
