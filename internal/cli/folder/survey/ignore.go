package survey

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/provideriac/provider-iac/internal/tf/tfconfig"
)

// A rule is a line of a .gitignore or .terraformignore.
type rule struct {
	// glob matches paths relative to dir. file is the ignore file that has the rule.
	dir, file, glob   string
	negated, dirsOnly bool
}

func parseRules(dir, file string, content []byte) []rule {
	var rules []rule
	for line := range strings.Lines(string(tfconfig.Text(content))) {
		line = strings.TrimRight(line, "\r\n")
		for strings.HasSuffix(line, " ") && !strings.HasSuffix(line, `\ `) {
			line = line[:len(line)-1]
		}
		if line == "" || line[0] == '#' {
			continue
		}
		r := rule{dir: dir, file: file}
		line, r.negated = strings.CutPrefix(line, "!")
		line, r.dirsOnly = strings.CutSuffix(line, "/")
		switch {
		case !strings.Contains(line, "/"):
			line = "**/" + line
		case strings.HasSuffix(line, "/**"):
			line += "/*" // In Git, dir/** matches the folder's content but not the folder itself.
		}
		r.glob = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(line, "/"))
		rules = append(rules, r)
	}
	return rules
}

// ignores applies the ignore files of the folders above a path, as Git does.
type ignores struct {
	root string

	// personal is the user's global ignore file, which applies to every repository.
	personal string
	rules    map[string][]rule
}

func newIgnores(root string, getenv func(string) string) *ignores {
	i := &ignores{root: root, rules: map[string][]rule{}}
	if repository(root) == "" {
		return i
	}
	git := exec.CommandContext(context.Background(), "git", "config", "--path", "--get", "core.excludesFile")
	git.Dir = root
	named, _ := git.Output() // If Git or the setting is missing, the default path applies.
	i.personal = cmp.Or(strings.TrimSpace(string(named)),
		filepath.Join(cmp.Or(getenv("XDG_CONFIG_HOME"), filepath.Join(getenv("HOME"), ".config")), "git", "ignore"))
	return i
}

// repository returns the top folder of the Git repository that contains dir, or "".
func repository(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

func (i *ignores) read(dir, file string) []rule {
	key := dir + "\x00" + file
	if _, known := i.rules[key]; !known {
		content, _ := os.ReadFile(file) // Most folders have no ignore file.
		i.rules[key] = parseRules(dir, file, content)
	}
	return i.rules[key]
}

// by returns the file that ignores a path, if one does.
func (i *ignores) by(path string, isDir bool) string {
	var gits []rule
	top := repository(filepath.Dir(path))
	if top != "" {
		gits = slices.Concat(i.read(top, i.personal), i.read(top, filepath.Join(top, ".git", "info", "exclude")))
	} else {
		for top = i.root; !within(top, path) && top != filepath.Dir(top); {
			top = filepath.Dir(top)
		}
	}
	return cmp.Or(i.match(top, path, isDir, ".gitignore", gits), i.match(top, path, isDir, ".terraformignore", nil))
}

// match walks from top down to path, and returns the ignore file that excludes path. As in Git, no rule
// can bring back a file whose folder is ignored.
func (i *ignores) match(top, path string, isDir bool, name string, rules []rule) string {
	dir := top
	for segment := range strings.SplitSeq(relative(top, path), "/") {
		rules = append(slices.Clip(rules), i.read(dir, filepath.Join(dir, name))...)
		dir = filepath.Join(dir, segment)
		for _, r := range slices.Backward(rules) {
			if r.dirsOnly && dir == path && !isDir {
				continue
			}
			if matched, _ := doublestar.Match(r.glob, relative(r.dir, dir)); matched && r.negated {
				break
			} else if matched {
				return r.file
			}
		}
	}
	return ""
}
