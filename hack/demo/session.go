package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/tools"
)

const stepTimeout = 3 * time.Minute

var errProviderExited = errors.New("the provider exited")

// A session is a control plane and a provider in a temporary folder. It prints what it does.
type session struct {
	out   io.Writer
	root  string
	dir   string
	tools tools.Set
	// delve is the address on which Delve listens, or empty if the provider runs without Delve.
	delve string

	plane    *controlplane.ControlPlane
	provider *controlplane.Provider
	log      *os.File
}

func newSession(out io.Writer, delve string) (*session, error) {
	root, err := tools.ModuleRoot()
	if err != nil {
		return nil, err
	}
	set, err := tools.Find()
	if err != nil {
		return nil, err
	}
	dir, err := controlplane.ShortTempDir()
	if err != nil {
		return nil, err
	}
	return &session{out: out, root: root, dir: dir, tools: set, delve: delve}, nil
}

// start brings everything up, and applies the policy and the default config.
func (s *session) start(ctx context.Context, providerArgs []string) error {
	s.say("Building the provider. The first build takes a few minutes.")
	binary, err := controlplane.Build{Debug: s.delve != ""}.Provider(ctx, s.dir)
	if err != nil {
		return err
	}

	s.say("Starting etcd, an API server and the provider.")
	if sandbox.ABI() == 0 {
		s.say("This system has no Landlock, which only Linux has. Modules run UNSANDBOXED here, and can do all that you can.")
	}
	s.plane, err = controlplane.Start(ctx, controlplane.Options{Dir: filepath.Join(s.dir, "plane"), GarbageCollector: true})
	if err != nil {
		return err
	}
	if s.log, err = os.Create(filepath.Join(s.dir, "provider.log")); err != nil {
		return err
	}
	s.provider, err = controlplane.StartProvider(controlplane.ProviderOptions{
		Binary:     binary,
		Kubeconfig: s.plane.Kubeconfig(),
		WorkDir:    filepath.Join(s.dir, "work"),
		Args:       providerArgs,
		Log:        s.log,
		Delve:      s.delve,
	})
	if err != nil {
		return err
	}
	return s.sh(ctx, "kubectl apply -f examples/demo/policy.yaml -f examples/demo/providerconfig.yaml")
}

func (s *session) close() error {
	if s.provider != nil {
		s.provider.Stop()
	}
	if s.plane != nil {
		s.plane.Stop()
	}
	if s.log != nil {
		_ = s.log.Close()
	}
	return controlplane.RemoveAll(s.dir)
}

func (s *session) dumpLog(w io.Writer) {
	if s.provider != nil {
		fmt.Fprintf(w, "\nThe end of the provider's log:\n%s", s.provider.Tail())
	}
}

func (s *session) say(text string) { fmt.Fprintf(s.out, "\n# %s\n", text) }

// sh shows shell commands and runs them, so the reader sees exactly what ran.
func (s *session) sh(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		fmt.Fprintf(s.out, "$ %s\n", command)
		if err := s.exec(ctx, command); err != nil {
			return fmt.Errorf("`%s` failed: %w", command, err)
		}
	}
	return nil
}

func (s *session) exec(ctx context.Context, command string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, stepTimeout, fmt.Errorf("it did not finish in %s", stepTimeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	go func() { abort(s.watchProvider(ctx)) }()

	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Dir = s.root
	cmd.Env = append(os.Environ(),
		"PATH="+s.tools.Path(),
		"KUBECONFIG="+s.plane.Kubeconfig(),
		"KUBECACHEDIR="+filepath.Join(s.dir, "kubectl"),
		"KUBERC=off", // The user's aliases and default flags would change what the commands do.
	)
	cmd.Stdout, cmd.Stderr = s.out, s.out
	// Kill the whole process group, since the shell may fork its command.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// watchProvider returns an error if the provider exits before the context ends.
func (s *session) watchProvider(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-s.provider.Done():
		return fmt.Errorf("%w with code %d", errProviderExited, s.provider.ExitCode())
	}
}
