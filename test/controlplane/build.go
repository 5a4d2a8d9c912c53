package controlplane

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/provideriac/provider-iac/test/tools"
)

// A Build says how to build the provider.
type Build struct {
	// Root is a folder with the repository's files. The default is this checkout.
	Root string
	// Race adds the race detector, which needs a C compiler.
	Race bool
	// Debug keeps the debug information, and turns off optimisation.
	Debug bool
}

// BuildProvider builds this checkout's provider into dir, and returns the binary's path.
func BuildProvider(ctx context.Context, dir string) (string, error) {
	return Build{}.Provider(ctx, dir)
}

// Provider builds cmd/provider into dir, and returns the binary's path.
func (b Build) Provider(ctx context.Context, dir string) (string, error) {
	root, err := rootOrCheckout(b.Root)
	if err != nil {
		return "", err
	}
	path, err := filepath.Abs(filepath.Join(dir, "provider"))
	if err != nil {
		return "", err
	}
	// Stamping the binary with its commit fails in a checkout that git does not trust.
	args, env := []string{"build", "-buildvcs=false", "-o", path}, os.Environ()
	if b.Debug {
		args = append(args, tools.DebugBuildFlag)
	} else {
		args = append(args, "-ldflags=-w")
	}
	if b.Race {
		args, env = append(args, "-race"), append(env, "CGO_ENABLED=1")
	}
	cmd := exec.CommandContext(ctx, "go", append(args, "./cmd/provider")...)
	cmd.Dir, cmd.Env = root, env
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build the provider: %w\n%s", err, out)
	}
	return path, nil
}

func rootOrCheckout(root string) (string, error) {
	if root != "" {
		return root, nil
	}
	return tools.ModuleRoot()
}
