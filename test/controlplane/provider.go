package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
	"github.com/provideriac/provider-iac/test/tools"
	"github.com/provideriac/provider-iac/test/tools/daemon"
)

// maxWorkDir leaves room for the Unix sockets under the work folder, whose paths hold about 100 bytes.
const maxWorkDir = 50

// A Provider is a running provider: PID, Signal, Done, ExitCode, Tail, Stop and Kill.
type Provider = daemon.Process

// ProviderOptions configure a provider process.
type ProviderOptions struct {
	// Binary is what BuildProvider returned.
	Binary string
	// Kubeconfig is a path.
	Kubeconfig string
	// WorkDir is a path of at most 50 bytes. See ShortTempDir.
	WorkDir string
	// Args are further flags. A flag that is given here replaces its default.
	Args []string
	// Env is "KEY=value" pairs, which override this process's environment.
	Env []string
	// Log receives the provider's output until Done is closed. It may be nil.
	Log io.Writer
	// Delve, if it is set, is the address on which a headless Delve listens. The returned process is
	// then Delve, and stopping it kills the provider.
	Delve string
}

// StartProvider starts the provider with the tools first on PATH, providers from the local mirror
// alone, and no listening ports. Where there is no Landlock, runs are not sandboxed. It does not wait
// for the provider to become the leader.
func StartProvider(o ProviderOptions) (*Provider, error) {
	// With no kubeconfig the provider would fall back on the user's own cluster.
	if o.Binary == "" || o.Kubeconfig == "" || o.WorkDir == "" {
		return nil, errors.New("cannot start the provider: set Binary, Kubeconfig and WorkDir")
	}
	if len(o.WorkDir) > maxWorkDir {
		return nil, fmt.Errorf("the work folder %s is longer than %d bytes: make it with ShortTempDir", o.WorkDir, maxWorkDir)
	}
	set, err := tools.Find()
	if err != nil {
		return nil, err
	}

	var args []string
	for _, flag := range [][2]string{
		{"--namespace", Namespace},
		{"--work-dir", o.WorkDir},
		{"--cli-config-file", set.CLIConfig()},
		{"--metrics-bind-address", "0"},
		{"--health-probe-bind-address", "0"},
	} {
		named := func(arg string) bool { return arg == flag[0] || strings.HasPrefix(arg, flag[0]+"=") }
		if !slices.ContainsFunc(o.Args, named) {
			args = append(args, flag[:]...)
		}
	}

	if sandbox.ABI() == 0 {
		args = append(args, "--allow-unsandboxed")
	}

	program := o.Binary
	if o.Delve != "" {
		if program, err = set.Bin("dlv"); err != nil {
			return nil, err
		}
		// The long lease lets runs and leadership outlast a stop at a breakpoint.
		args = append([]string{"exec", o.Binary, "--headless", "--listen", o.Delve, "--accept-multiclient", "--continue", "--", "--lease-duration=10m"}, args...)
	}

	cmd := exec.CommandContext(context.Background(), program, slices.Concat(args, o.Args)...)
	cmd.Env = slices.Concat(os.Environ(), []string{"PATH=" + set.Path(), "KUBECONFIG=" + o.Kubeconfig}, o.Env)
	return daemon.Start(cmd, o.Log)
}
