package survey

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWhatIsIgnoredIsWhatGitIgnores(t *testing.T) {
	if testing.Short() {
		t.Skip("needs git")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	content := files{
		".gitignore":       "\ufeff# a\r\n*.log\r\n!keep.log\r\n/top\r\nbuild/\r\n!build/a\r\ndoc/**\r\n!doc/a\r\na/**/z\r\n{x,y}\r\n\\#é *  \r\n[0-9]\r\n!lib/\r\n",
		"allow/.gitignore": "*\n!*/\n!*.tf\n",
	}
	names := []string{
		"a.log", "keep.log", "lib/b.log", "top", "lib/top", "build/a", "lib/build", "doc/a", "doc/b", "a/z", "a/b/c/z", "a/y", "x", "{x,y}",
		"#é 1", "7", "allow/a.tf", "allow/b/a.tf", "allow/b/secret", "mine", "excluded",
	}
	for _, name := range names {
		content[name] = ""
	}
	root := write(t, content)
	git := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "git", args...)
		cmd.Dir = root
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return string(out)
	}
	git("init")
	for path, rule := range map[string]string{filepath.Join(home, "git", "ignore"): "mine", filepath.Join(root, ".git", "info", "exclude"): "excluded"} {
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(rule), 0o644) != nil {
			t.Fatal("cannot write", path)
		}
	}
	kept := strings.Split(git("ls-files", "-z", "--others", "--exclude-standard"), "\x00")
	rules := newIgnores(filepath.Join(root, "lib"), os.Getenv)
	for _, name := range names {
		equal(t, name+" is ignored", rules.by(filepath.Join(root, name), false) != "", !slices.Contains(kept, name))
	}
}
