package runner

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestTheRunnerFollowsNothingThatAModulePlants(t *testing.T) {
	f, elsewhere := folder(t.TempDir()), t.TempDir()
	victim := filepath.Join(elsewhere, "victim")
	must(t, renew(f.state(), f.kept("")))
	must(t, os.WriteFile(victim, []byte("another's"), 0o600))
	must(t, os.WriteFile(f.kept("own"), []byte("the runner's"), 0o600))
	must(t, os.Symlink(victim, f.state("link")))
	must(t, os.Symlink(elsewhere, f.state("folder")))
	must(t, os.Symlink("../kept/own", f.state("sibling")))
	must(t, syscall.Mkfifo(f.state("pipe"), 0o600))
	must(t, os.WriteFile(f.state("huge"), nil, 0o600))
	must(t, os.Truncate(f.state("huge"), maxRead+1))

	for _, name := range []string{"link", "folder/victim", "sibling", "pipe", "huge"} {
		if content, err := f.read(f.state(name)); err == nil {
			t.Errorf("%s was read as %.20q", name, content)
		}
	}
	if f.write(f.state("folder/victim"), nil, 0o600) == nil || f.remove(f.state("folder/victim")) == nil {
		t.Error("a linked folder was followed")
	}
	must(t, f.write(f.state("link"), []byte("ours"), 0o600))
	if content, _ := os.ReadFile(victim); string(content) != "another's" {
		t.Errorf("the link's target now holds %q", content)
	}
	if content, _ := f.read(f.state("link")); string(content) != "ours" {
		t.Errorf("the file holds %q", content)
	}
}
