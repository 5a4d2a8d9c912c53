// Package daemon runs servers as child processes, for tests and the demo.
package daemon

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

const (
	// startTimeout is generous because tests share a small machine with the compiler.
	startTimeout = 3 * time.Minute
	stopGrace    = time.Minute
)

// A Process is a running server. On Linux it is killed when its parent dies.
type Process struct {
	cmd  *exec.Cmd
	tail tail
	done chan struct{}
}

// Start starts the command in a process group of its own, so that a terminal's Ctrl-C leaves the
// order of shutdown to the parent. Its output is copied to log, which may be nil.
func Start(cmd *exec.Cmd, log io.Writer) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	var out io.Writer = &p.tail
	if log != nil {
		out = io.MultiWriter(out, log)
	}
	cmd.Stdout, cmd.Stderr = out, out
	cmd.SysProcAttr = attributes()
	// A grandchild that keeps the output pipe open must not keep Done from closing.
	cmd.WaitDelay = 2 * time.Second

	started := make(chan error)
	go func() {
		// The parent-death signal is sent when the thread that forked ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)

		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // ExitCode reports the outcome.
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", p.name(), err)
	}
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal signals the process alone, not its children.
func (p *Process) Signal(sig os.Signal) error { return p.cmd.Process.Signal(sig) }

// Done is closed when the process has exited and its output has been written.
func (p *Process) Done() <-chan struct{} { return p.done }

// ExitCode waits for the process and returns its exit code, or -1 if a signal ended it.
func (p *Process) ExitCode() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Tail returns the last 16 KiB of the process's output.
func (p *Process) Tail() string { return p.tail.String() }

// Stop sends SIGTERM, kills the process if it is still there a minute later, and waits for it.
// Stopping a process that has exited does nothing.
func (p *Process) Stop() {
	_ = p.Signal(syscall.SIGTERM)
	_ = p.Signal(syscall.SIGCONT) // A test may have frozen it.
	select {
	case <-p.done:
	case <-time.After(stopGrace):
		p.Kill()
	}
}

// Kill kills the process and waits for it.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Await polls until ready returns nil. It fails, with the process's last output, if the process
// exits or is not ready in three minutes.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.done:
			return fmt.Errorf("%s ended before it was ready (%s):\n%s", p.name(), p.cmd.ProcessState, p.Tail())
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready (%w): %w\n%s", p.name(), ctx.Err(), err, p.Tail())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (p *Process) name() string { return filepath.Base(p.cmd.Path) }

// Answers returns a check for [Process.Await] that passes when a GET of the URL returns 200.
func Answers(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
		if err != nil {
			return err
		}
		resp, err := client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answered %s", url, resp.Status)
		}
		return nil
	}
}
