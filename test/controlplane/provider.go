package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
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
	// WorkDir may be 50 bytes long. See ShortTempDir.
	WorkDir string
	// Args are further flags. One that is named here replaces its default.
	Args []string
	// Env is "KEY=value" pairs, laid over this process's environment.
	Env []string
	// Log receives the provider's output until Done is closed. It may be nil.
	Log io.Writer
}

// BuildProvider builds cmd/provider into dir, and returns the binary's path.
func BuildProvider(ctx context.Context, dir string) (string, error) {
	root, err := tools.ModuleRoot()
	if err != nil {
		return "", err
	}
	path, err := filepath.Abs(filepath.Join(dir, "provider"))
	if err != nil {
		return "", err
	}
	// A stamp changes no compiled package, and fails in a checkout that git does not trust.
	cmd := exec.CommandContext(ctx, "go", "build", "-ldflags=-w", "-buildvcs=false", "-o", path, "./cmd/provider")
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build the provider: %w\n%s", err, out)
	}
	return path, nil
}

// StartProvider starts the provider with the tools first on PATH, providers from the local mirror
// alone, and no listening ports; unsandboxed where there is no Landlock. It does not wait for the provider to lead.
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

	cmd := exec.CommandContext(context.Background(), o.Binary, slices.Concat(args, o.Args)...)
	cmd.Env = slices.Concat(os.Environ(), []string{"PATH=" + set.Path(), "KUBECONFIG=" + o.Kubeconfig}, o.Env)
	return daemon.Start(cmd, o.Log)
}
