package workdir

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestLinksAndPipesFromAModuleAreNotFollowed(t *testing.T) {
	f, elsewhere := Folder(t.TempDir()), t.TempDir()
	victim := filepath.Join(elsewhere, "victim")
	must(t, recreate(f.State(), f.Metadata()))
	must(t, os.WriteFile(victim, []byte("another's"), 0o600))
	must(t, os.WriteFile(f.Metadata("own"), []byte("the runner's"), 0o600))
	must(t, os.Symlink(victim, f.State("link")))
	must(t, os.Symlink(elsewhere, f.State("folder")))
	must(t, os.Symlink("../kept/own", f.State("sibling")))
	must(t, syscall.Mkfifo(f.State("pipe"), 0o600))
	must(t, os.WriteFile(f.State("huge"), nil, 0o600))
	must(t, os.Truncate(f.State("huge"), maxRead+1))

	for _, name := range []string{"link", "folder/victim", "sibling", "pipe", "huge"} {
		if content, err := f.Read(f.State(name)); err == nil {
			t.Errorf("%s was read as %.20q", name, content)
		}
	}
	if f.Write(f.State("folder/victim"), nil, 0o600) == nil || f.Remove(f.State("folder/victim")) == nil {
		t.Error("a linked folder was followed")
	}
	must(t, f.Write(f.State("link"), []byte("ours"), 0o600))
	if content, _ := os.ReadFile(victim); string(content) != "another's" {
		t.Errorf("the link's target now holds %q", content)
	}
	if content, _ := f.Read(f.State("link")); string(content) != "ours" {
		t.Errorf("the file holds %q", content)
	}
}
