package origin

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"net/http/cgi" //nolint:gosec // It serves only tests, on loopback.
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// Git is a repository served over smart HTTP. Its default branch is main.
type Git struct {
	*server

	root, name string
	fetches    *atomic.Int64
}

// NewGit starts a server with one empty repository. The server needs git, so NewGit skips the test under -short.
func NewGit(tb testing.TB) *Git {
	tb.Helper()
	if testing.Short() {
		tb.Skip("needs git")
	}
	git, err := exec.LookPath("git")
	check(tb, err)
	g := &Git{root: tb.TempDir(), fetches: &atomic.Int64{}}
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: append(gitEnv(), "GIT_PROJECT_ROOT="+g.root, "GIT_HTTP_EXPORT_ALL=1"),
	}
	g.server = serve(tb, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A broken request fails in git.
		// A compressed request is a fetch too, because git compresses only a long list of wanted objects.
		if bytes.Contains(body, []byte("done\n")) || r.Header.Get("Content-Encoding") != "" {
			g.fetches.Add(1)
		}
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(w, r)
	}))
	return g.Sibling("modules")
}

// Sibling adds an empty repository to the same server, at ../name.git.
func (g *Git) Sibling(name string) *Git {
	g.tb.Helper()
	s := &Git{server: g.server, root: g.root, name: name + ".git", fetches: g.fetches}
	check(g.tb, os.Mkdir(s.dir(), 0o750))
	s.Run("init", "--quiet", "--initial-branch=main", "--template=")
	s.Run("config", "uploadpack.allowFilter", "true")
	return s
}

// URL returns the repository's URL, which is also a module address.
func (g *Git) URL() string { return g.http.URL + "/" + g.name }

// Credentials returns a .git-credentials file for the login given to RequireAuth.
func (g *Git) Credentials() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return (&url.URL{Scheme: "http", User: url.UserPassword(g.user, g.password), Host: g.Host()}).String() + "\n"
}

// Fetches counts the packs that the server has sent. Listing refs is not a fetch.
func (g *Git) Fetches() int { return int(g.fetches.Load()) }

// Commit adds or replaces files on the current branch, and returns the hash.
func (g *Git) Commit(files map[string]string) string {
	g.tb.Helper()
	for name, content := range files {
		file := filepath.Join(g.dir(), name)
		check(g.tb, os.MkdirAll(filepath.Dir(file), 0o750))
		check(g.tb, os.RemoveAll(file))
		if mode, content := modeAndContent(content); mode.Type() == fs.ModeSymlink {
			check(g.tb, os.Symlink(content, file))
		} else {
			check(g.tb, os.WriteFile(file, []byte(content), mode))
		}
	}
	g.Run("add", "--all", "--force")
	return g.commit()
}

// Remove commits the removal of files or folders, and returns the hash.
func (g *Git) Remove(paths ...string) string {
	g.tb.Helper()
	g.Run(append([]string{"rm", "-r", "--quiet", "--"}, paths...)...)
	return g.commit()
}

// Submodule commits a submodule at path, and returns the hash.
func (g *Git) Submodule(path, remote, commit string) string {
	g.tb.Helper()
	check(g.tb, os.MkdirAll(filepath.Join(g.dir(), path), 0o750))
	g.Run("config", "--file=.gitmodules", "--", "submodule."+path+".path", path)
	g.Run("config", "--file=.gitmodules", "--", "submodule."+path+".url", remote)
	g.Run("update-index", "--add", "--cacheinfo", "160000,"+commit+","+path, ".gitmodules")
	return g.commit()
}

// Tag puts a lightweight tag on the current commit, or moves it there.
func (g *Git) Tag(name string) {
	g.tb.Helper()
	g.Run("tag", "--force", name)
}

// AnnotatedTag is Tag with a tag object.
func (g *Git) AnnotatedTag(name string) {
	g.tb.Helper()
	g.Run("tag", "--force", "--message", name, name)
}

// Branch puts a branch on the current commit, or moves it there.
func (g *Git) Branch(name string) {
	g.tb.Helper()
	g.Run("branch", "--force", name)
}

// CommitOn is Commit on another branch, which starts at main if it is new.
func (g *Git) CommitOn(branch string, files map[string]string) string {
	g.tb.Helper()
	if g.Run("branch", "--list", branch) == "" {
		g.Branch(branch)
	}
	// Commit in a separate worktree, because a provider that is polling must not see HEAD leave main.
	other := *g
	other.root = g.tb.TempDir()
	g.Run("worktree", "add", "--quiet", other.dir(), branch)
	hash := other.Commit(files)
	g.Run("worktree", "remove", "--force", other.dir())
	return hash
}

// Run runs git in the repository and returns its output.
func (g *Git) Run(args ...string) string {
	g.tb.Helper()
	cmd := exec.CommandContext(g.tb.Context(), "git", args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = g.dir(), gitEnv(), &stderr
	out, err := cmd.Output()
	if err != nil {
		g.tb.Fatalf("git %s: %v: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (g *Git) commit() string {
	g.tb.Helper()
	g.Run("-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty", "--message", "Change")
	return g.Run("rev-parse", "HEAD")
}

func (g *Git) dir() string { return filepath.Join(g.root, g.name) }

// gitEnv keeps the developer's own git settings out.
func gitEnv() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.test",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.test",
	}
}
