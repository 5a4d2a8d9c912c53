package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi" //nolint:gosec // git's own HTTP server is a CGI program, and this one is on loopback.
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
)

// assetSize is the size of each file that makes a repository large.
const assetSize = 64 << 10

// A repository is a git repository that is served on loopback, and counts what is fetched of it.
type repository struct {
	dir, git string
	server   *httptest.Server

	fetches, bytes atomic.Int64
}

// newRepository commits some files beside a number of MiB that do not compress.
func (s *testbed) newRepository(ctx context.Context, name string, mebibytes int, files map[string]string) (r *repository, err error) {
	r = &repository{dir: filepath.Join(s.dir, name, "infra.git")}
	if r.git, err = s.tools.Bin("git"); err != nil {
		return nil, err
	}
	asset := make([]byte, assetSize)
	for n := range mebibytes * mib / assetSize {
		_, _ = rand.Read(asset) // It never fails.
		if err := r.write(fmt.Sprintf("assets/%d/%d.bin", n/100, n), asset); err != nil {
			return nil, err
		}
	}
	for _, args := range [][]string{{"init", "--quiet", "--initial-branch=main"}, {"config", "core.compression", "0"}, {"config", "pack.window", "0"}, {"config", "gc.auto", "0"}} {
		if err := r.run(ctx, args...); err != nil {
			return nil, err
		}
	}
	if err := r.commit(ctx, files); err != nil {
		return nil, err
	}
	r.server = httptest.NewServer(r)
	return r, nil
}

func (r *repository) url() string { return "git::" + r.server.URL + "/infra.git" }

func (r *repository) close() error {
	r.server.Close()
	return os.RemoveAll(r.dir)
}

func (r *repository) write(name string, content []byte) error {
	file := filepath.Join(r.dir, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, content, 0o644)
}

func (r *repository) commit(ctx context.Context, files map[string]string) error {
	for name, content := range files {
		if err := r.write(name, []byte(content)); err != nil {
			return err
		}
	}
	if err := r.run(ctx, "add", "--all"); err != nil {
		return err
	}
	return r.run(ctx, "-c", "user.name=Bench", "-c", "user.email=bench@example.test", "commit", "--quiet", "--message", "Change")
}

var gitEnv = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}

func (r *repository) run(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, r.git, args...)
	cmd.Dir, cmd.Env = r.dir, gitEnv
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %v: %w: %s", args, err, out)
	}
	return nil
}

func (r *repository) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body) // A broken request fails in git.
	if bytes.Contains(body, []byte("done\n")) {
		r.fetches.Add(1)
	}
	req.Body, req.ContentLength, req.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	env := append([]string{"GIT_PROJECT_ROOT=" + filepath.Dir(r.dir), "GIT_HTTP_EXPORT_ALL=1"}, gitEnv...)
	backend := &cgi.Handler{Path: r.git, Args: []string{"http-backend"}, Env: env, Stderr: io.Discard}
	backend.ServeHTTP(countingWriter{w, &r.bytes}, req)
}

type countingWriter struct {
	http.ResponseWriter

	count *atomic.Int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	w.count.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}
