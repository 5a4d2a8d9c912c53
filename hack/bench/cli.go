package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// A cli runs the engine directly, as a person would, with local state.
type cli struct {
	program, dir string
	env          []string
}

func (c cli) create(ctx context.Context, m module, name string, profile bool) (sample, error) {
	dir := filepath.Join(c.dir, name)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return sample{}, err
	}
	if err := os.WriteFile(filepath.Join(dir, "main.tf"), []byte(m.text), 0o600); err != nil {
		return sample{}, err
	}
	return c.run(ctx, name, profile, c.program+" init -no-color && "+c.program+" apply -no-color -auto-approve")
}

// setChecks does nothing, because the CLI has no routine checks.
func (cli) setChecks(context.Context, string, bool) error { return nil }

func (c cli) check(ctx context.Context, name string, profile bool) (sample, error) {
	return c.run(ctx, name, profile, c.program+" plan -no-color -detailed-exitcode")
}

func (c cli) run(ctx context.Context, name string, profile bool, script string) (sample, error) {
	var out bytes.Buffer
	// Without the exit, the shell would exec its last command, and would no longer be the root of the process tree.
	cmd := exec.CommandContext(ctx, "sh", "-c", script+"; exit $?")
	cmd.Dir, cmd.Env = filepath.Join(c.dir, name), slices.Concat(c.env, []string{"TF_VAR_name=" + name})
	cmd.Stdout, cmd.Stderr = &out, &out
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	began := time.Now()
	if err := cmd.Start(); err != nil {
		return sample{}, err
	}
	m := startMeter(cmd.Process.Pid, profile)
	err := cmd.Wait()
	wall := time.Since(began)
	s := m.stop()
	if err != nil {
		return s, fmt.Errorf("`%s` failed: %w\n%s", script, err, &out)
	}
	// The processes are gone from /proc, but the shell's resource usage includes every child that it waited for.
	s.wall, s.cpu = wall.Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return s, nil
}
