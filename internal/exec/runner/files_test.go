package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newFolder returns a run whose source has one file, with earlier files restored.
func newFolder(t *testing.T, files *blob.Blob, sameSource bool) *execution {
	e := &execution{Runner: &Runner{}, in: &run.Inputs{}, req: run.Request{Files: files}, dir: folder(t.TempDir()), holds: &contents{root: "."}}
	must(t, renew(e.dir.source(), e.dir.kept("")))
	must(t, e.lay("notes.txt", []byte("from the source"), 0o644))
	must(t, e.restoreFiles(t.Context(), sameSource))
	return e
}

func TestFilesThatRunsMakeComeBackAsTheyWere(t *testing.T) {
	e, built := newFolder(t, nil, true), time.Date(2024, 5, 6, 7, 8, 9, 123456000, time.UTC)
	must(t, e.lay("builds/a.zip", []byte("zip"), 0o640))
	must(t, os.Chtimes(filepath.Join(e.rootDir(), "builds/a.zip"), built, built))
	must(t, e.lay("notes.txt", []byte("from the run"), 0o644))
	files, partial, err := e.collectFiles()
	must(t, err)

	for sameSource, want := range map[bool]string{true: "from the run", false: "from the source"} {
		dir := newFolder(t, files, sameSource).rootDir()
		info, err := os.Stat(filepath.Join(dir, "builds/a.zip"))
		must(t, err)
		if partial || !info.ModTime().Equal(built) || info.Mode() != 0o640 {
			t.Errorf("partial: %t, and the file has %v, %v", partial, info.ModTime(), info.Mode())
		}
		if notes, _ := os.ReadFile(filepath.Join(dir, "notes.txt")); string(notes) != want {
			t.Errorf("with the same source: %t, the notes are %q, want %q", sameSource, notes, want)
		}
	}
}

func TestOverTheLimitTheNewestFilesAreKept(t *testing.T) {
	e := newFolder(t, nil, true)
	for age, name := range []string{"new.zip", "old.zip"} {
		path, made := filepath.Join(e.rootDir(), name), time.Now().Add(-time.Duration(age)*time.Hour)
		must(t, errors.Join(e.lay(name, nil, 0o644), os.Truncate(path, maxFileBytes/2+1), os.Chtimes(path, made, made)))
	}
	files, partial, err := e.collectFiles()
	must(t, err)
	if !partial || !strings.Contains(e.result.Warning, "old.zip") {
		t.Errorf("partial: %t, with the warning %q", partial, e.result.Warning)
	}

	dir := newFolder(t, files, true).rootDir()
	_, err = os.Stat(filepath.Join(dir, "new.zip"))
	must(t, err)
	if _, err := os.Stat(filepath.Join(dir, "old.zip")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the older file came back: %v", err)
	}
}
