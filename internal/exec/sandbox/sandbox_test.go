package sandbox

import (
	"bufio"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func needsSystemTools(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a shell, the system's tools or Landlock")
	}
}

func shell(ctx context.Context, t *testing.T, grace time.Duration, script string) *exec.Cmd {
	t.Helper()
	needsSystemTools(t)
	cmd, err := Sandbox{Env: HostEnv(), Grace: grace}.Command(ctx, t.TempDir(), "sh", "-c", script)
	if err != nil {
		t.Fatal(err)
	}
	return cmd
}

func TestACommandGetsOnlyTheSandboxEnvironment(t *testing.T) {
	needsSystemTools(t)
	t.Setenv("PROVIDER_SECRET", "x")
	sb := Sandbox{}.With(map[string]string{"A": "b=c", "TF_VAR_größe": "1 2"})
	cmd, err := sb.Command(t.Context(), t.TempDir(), "env")
	if err != nil {
		t.Fatal(err)
	}
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	got := strings.Split(strings.TrimSpace(string(out)), "\n")
	slices.Sort(got)
	if want := []string{"A=b=c", "TF_VAR_größe=1 2"}; !slices.Equal(got, want) {
		t.Errorf("environment = %q, want %q", got, want)
	}
}

func TestExitCodeIsPassedOn(t *testing.T) {
	exit, ok := errors.AsType[*exec.ExitError](shell(t.Context(), t, 0, "exit 7").Run())
	if !ok || exit.ExitCode() != 7 {
		t.Errorf("exit = %v, want code 7", exit)
	}
}

func TestNoDescendantOutlivesTheCommand(t *testing.T) {
	// The daemon holds the output pipe, so Output returns only once it is gone.
	out, err := shell(t.Context(), t, 0, "if command -v setsid >/dev/null; then setsid sleep 3600 & else sleep 3600 & fi; echo $!").Output()
	if err != nil {
		t.Fatal(err)
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(out)))
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the daemon is still there: %v", err)
	}
}

func TestInterrupt(t *testing.T) {
	cases := map[string]struct {
		trap  string
		grace time.Duration
		want  int
	}{
		"a command may finish within the grace": {trap: "exit 3", grace: time.Hour, want: 3},
		"a command that does not is killed":     {trap: "", grace: time.Millisecond, want: 128 + int(syscall.SIGKILL)},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			cmd := shell(ctx, t, tc.grace, "trap '"+tc.trap+"' INT; echo up; while :; do sleep 0.05; done")
			out, err := cmd.StdoutPipe()
			if err != nil {
				t.Fatal(err)
			}
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			bufio.NewScanner(out).Scan()
			cancel()
			_ = cmd.Wait()
			if got := cmd.ProcessState.ExitCode(); got != tc.want {
				t.Errorf("exit code = %d, want %d", got, tc.want)
			}
		})
	}
}
