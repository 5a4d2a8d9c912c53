package sandbox

import (
	"bufio"
	"os"
	"path/filepath"
	"testing"
)

func TestAnOwnersDaemonsAreFoundAndKilledWithoutTheCommand(t *testing.T) {
	needsSystemTools(t)
	// The daemon holds a deleted file and the write end of a pipe, so the command goes on when the daemon dies.
	script := `(setsid sh -c 'exec 3>file; rm file; printf 12345 >&3; echo ready >&2; exec sleep 1000' &) 2>&3 | cat; echo survived`
	cmd, err := Sandbox{Env: HostEnv(), Owner: t.Name()}.Command(t.Context(), t.TempDir(), "sh", "-c", "exec 3>&1; "+script)
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stdout)
	lines.Scan()

	processes := Running()[t.Name()]
	if files := processes.DeletedFiles(); len(files) != 1 || files[0].Size() != 5 {
		t.Errorf("got the deleted files %v, want one of 5 bytes", files)
	}
	if written := processes.Written(); written < 5 {
		t.Errorf("%d bytes were written, want at least 5", written)
	}
	processes.KillHelpers()
	for lines.Scan() && lines.Text() != "survived" {
		t.Log(lines.Text())
	}
	if lines.Text() != "survived" {
		t.Error("the command was killed too")
	}
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

func TestNoFileGrowsBeyondMaxFileSize(t *testing.T) {
	needsSystemTools(t)
	const limit = 4096
	dir := t.TempDir()
	cmd, err := Sandbox{Env: HostEnv(), MaxFileSize: limit}.Command(t.Context(), dir, "sh", "-c", "head -c 100000 /dev/zero >file")
	if err != nil {
		t.Fatal(err)
	}
	if cmd.Run() == nil {
		t.Error("the command succeeded")
	}
	if info, err := os.Stat(filepath.Join(dir, "file")); err != nil || info.Size() != limit {
		t.Errorf("got %v and the error %v, want a file of %d bytes", info, err, limit)
	}
}
