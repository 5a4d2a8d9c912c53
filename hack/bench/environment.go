package main

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
)

// describeEnvironment returns the date, the machine, the versions and the options, a line for each.
func describeEnvironment(ctx context.Context, s *testbed) ([]string, error) {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	memory, err := fs.Meminfo()
	if err != nil {
		return nil, err
	}
	load, err := fs.LoadAvg()
	if err != nil {
		return nil, err
	}
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // Not every architecture names its model.
	if m := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); m != nil {
		processor = string(m[1])
	}
	firstLine := func(program string, args ...string) string {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1")
		out, err := cmd.Output()
		if err != nil {
			return "unknown"
		}
		line, _, _ := strings.Cut(string(out), "\n")
		return line
	}

	versions := []string{
		nameOurs + " " + firstLine("git", "describe", "--always", "--dirty"), runtime.Version(),
		firstLine(filepath.Join(s.tools.BinDir(), programs[s.engine]), "version"),
		firstLine(filepath.Join(s.tools.BinDir(), "kube-apiserver"), "--version"),
	}
	for _, provider := range []string{"aws", "random"} {
		releases, _ := os.ReadDir(filepath.Join(s.tools.Mirror(), "registry.terraform.io", "hashicorp", provider))
		for _, release := range releases {
			versions = append(versions, provider+" "+release.Name())
		}
	}
	if build, err := buildinfo.ReadFile(s.peer); err == nil {
		versions = append(versions, namePeer+" "+build.Main.Version)
	}
	lines := []string{
		"Date: " + time.Now().UTC().Format(time.DateOnly),
		fmt.Sprintf("Machine: %d cores of %s, %.0f GiB, %s with Landlock %d, load %.1f at the start", runtime.NumCPU(), processor, float64(*memory.MemTotal)/mib, firstLine("uname", "-sr"), sandbox.ABI(), load.Load1),
		"Versions: " + strings.Join(versions, ", "),
	}
	if len(s.providerArgs) > 0 {
		lines = append(lines, "Provider flags: `"+strings.Join(s.providerArgs, " ")+"`")
	}
	if !s.warmUp {
		lines = append(lines, "The caches were cold for the first create.")
	}
	return lines, nil
}
