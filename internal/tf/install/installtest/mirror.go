// Package installtest serves engine releases from loopback, signed with a key made for the test.
package installtest

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/tf/install"
)

// A Mirror serves one release of one engine for this platform.
type Mirror struct {
	// The embedded Mirror holds the URL and the PublicKey.
	install.Mirror

	// KeyFile is the path of a file that holds PublicKey.
	KeyFile string
	// Dir is the folder that is served.
	Dir string
	// Archive is the path of the release's archive, under Dir.
	Archive string

	downloads atomic.Int64
}

// NewMirror serves the file at binaryPath as that release until the test ends. The installer runs
// what it downloads, so `version -json` must report the same version.
func NewMirror(t testing.TB, name run.EngineName, version, binaryPath string) *Mirror {
	t.Helper()
	m := &Mirror{Dir: t.TempDir(), KeyFile: filepath.Join(t.TempDir(), "key.asc")}

	binary, err := os.ReadFile(binaryPath)
	must(t, err)
	key := newKey(t)
	m.PublicKey, err = key.GetArmoredPublicKey()
	must(t, err)
	must(t, os.WriteFile(m.KeyFile, []byte(m.PublicKey), 0o644))

	var r release
	switch name {
	case run.OpenTofu:
		r = openTofuRelease(t, key, version, binary)
	case run.Terraform:
		r = terraformRelease(t, key, version, binary)
	default:
		t.Fatalf("%q is not an engine", name)
	}
	dir := filepath.Join(m.Dir, r.dir)
	must(t, os.MkdirAll(dir, 0o755))
	for file, content := range r.files {
		must(t, os.WriteFile(filepath.Join(dir, file), content, 0o644))
	}
	m.Archive = filepath.Join(dir, r.archive)

	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

// ServeHTTP serves Dir, so that a test can put the mirror behind a server of its own.
func (m *Mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if filepath.Base(r.URL.Path) == filepath.Base(m.Archive) {
		m.downloads.Add(1)
	}
	http.FileServer(http.Dir(m.Dir)).ServeHTTP(w, r)
}

// Downloads returns how often the archive was requested.
func (m *Mirror) Downloads() int { return int(m.downloads.Load()) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("cannot build the release mirror: %v", err)
	}
}
