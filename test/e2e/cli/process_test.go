package cli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/test/harness"
)

// A process is the program while it runs.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	output string
	done   chan struct{}
}

func (u user) start(args ...string) *process {
	u.t.Helper()
	p := &process{t: u.t, cmd: u.command(args...), output: filepath.Join(u.t.TempDir(), "output"), done: make(chan struct{})}
	file, err := os.Create(p.output)
	harness.Must(u.t, err)
	defer file.Close()
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = nil, file, file
	p.stdin, err = p.cmd.StdinPipe()
	harness.Must(u.t, err)
	harness.Must(u.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // exits checks the code.
		close(p.done)
	}()
	return p
}

func (p *process) printed() string {
	content, _ := os.ReadFile(p.output)
	return string(content)
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// prints waits for a text.
func (p *process) prints(text string) {
	p.t.Helper()
	harness.Eventually(p.t, text, func() bool { return p.ended() || strings.Contains(p.printed(), text) })
	if !strings.Contains(p.printed(), text) {
		p.t.Fatalf("it ended without %q:\n%s", text, p.printed())
	}
}

// exits waits for the program to end with this code, and returns both output streams.
func (p *process) exits(code int) string {
	p.t.Helper()
	harness.Eventually(p.t, "the program to end", p.ended)
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("exit code %d, want %d\n%s", got, code, p.printed())
	}
	return p.printed()
}
