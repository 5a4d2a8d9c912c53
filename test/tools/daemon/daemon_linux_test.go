package daemon_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/provideriac/provider-iac/test/tools"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

// The test runs itself as a parent that starts a server and dies with no clean-up. The server holds
// a pipe, which closes when it ends.
func TestAServerDiesWithItsParent(t *testing.T) {
	tools.SkipIfShort(t)
	if os.Getenv("BE_THE_PARENT") != "" {
		server := exec.CommandContext(t.Context(), "sleep", "120")
		server.ExtraFiles = []*os.File{os.NewFile(3, "pipe")}
		if _, err := daemon.Start(server, nil); err != nil {
			t.Fatal(err)
		}
		os.Exit(7)
	}

	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "BE_THE_PARENT=1")
	parent.ExtraFiles = []*os.File{w}
	if out, err := parent.CombinedOutput(); parent.ProcessState.ExitCode() != 7 {
		t.Fatalf("%v\n%s", err, out)
	}
	_ = w.Close()
	_ = r.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(r); err != nil {
		t.Errorf("the server is still there: %v", err)
	}
}

func TestAnEarlyExitIsReportedWithItsOutput(t *testing.T) {
	tools.SkipIfShort(t)
	p, err := daemon.Start(exec.CommandContext(t.Context(), "sh", "-c", "echo bad flag >&2; exit 2"), nil)
	if err != nil {
		t.Fatal(err)
	}
	err = p.Await(t.Context(), func(context.Context) error { return errors.New("not yet") })
	if err == nil || !strings.Contains(err.Error(), "bad flag") || p.ExitCode() != 2 {
		t.Errorf("got %v and exit code %d", err, p.ExitCode())
	}
}
