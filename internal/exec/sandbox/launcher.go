package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// exitLaunchFailed is what a shell returns for a command that it cannot run.
// It must not be 2, which from a plan means "there are changes".
const exitLaunchFailed = 126

// KilledNotice goes to standard error when a signal has ended the command.
const KilledNotice = "The process was ended by a signal"

// The launcher takes over during initialisation, for two reasons: it is on the
// main thread, which holds the parent-death signal, and it skips the start-up
// work of most of the program's other packages.
func init() { //nolint:gochecknoinits // See above.
	switch program := os.Getenv(envProgram); {
	case os.Getenv(envSay) != "":
		fmt.Fprintln(os.Stdout, os.Getenv(envSay))
		os.Exit(0)
	case program == "":
	case os.Getenv(envInside) != "":
		os.Exit(launchFailed(program, become(program, os.Args[1:])))
	default:
		os.Exit(launch(program, os.Args[1:]))
	}
}

// become confines this process and replaces it with the command. It returns only
// if that fails.
func become(program string, args []string) error {
	var walls PathRules
	if err := json.Unmarshal([]byte(os.Getenv(envWalls)), &walls); err != nil {
		return err
	}
	if err := walls.raise(); err != nil {
		return fmt.Errorf("cannot confine it: %w", err)
	}
	return syscall.Exec(program, append([]string{program}, args...), commandEnv())
}

// command returns the launcher's child. The walls go up in that child, since
// within them the command could kill the launcher and leave daemons behind.
func command(program string, args []string) (*exec.Cmd, error) {
	env := commandEnv()
	if os.Getenv(envWalls) != "" {
		var err error
		if program, err = os.Executable(); err != nil {
			return nil, err
		}
		env = append(os.Environ(), envInside+"=1")
	}
	cmd := exec.Command(program, args...) //nolint:noctx // Signals end it.
	cmd.Env = env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = boundToParent()
	return cmd, nil
}

func launch(program string, args []string) int {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGHUP)
	// A supervisor may send SIGTERM to every process. Only the provider decides
	// when a command stops. And once the provider is gone, writing to its pipes must
	// not end the launcher before the descendants. Notify, unlike Ignore, is not
	// inherited.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGPIPE)

	grace, err := time.ParseDuration(os.Getenv(envGrace))
	if err != nil {
		return launchFailed(program, err)
	}
	if err := adoptDescendants(); err != nil {
		return launchFailed(program, err)
	}

	cmd, err := command(program, args)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return launchFailed(program, err)
	}
	defer endDescendants(cmd.Process.Pid)

	supervise(cmd, signals, grace)
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		fmt.Fprintf(os.Stderr, "%s: %s\n", KilledNotice, status.Signal())
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

// supervise returns when the command has exited.
func supervise(cmd *exec.Cmd, signals <-chan os.Signal, grace time.Duration) {
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The outcome is read from ProcessState.
		close(exited)
	}()

	var deadline <-chan time.Time
	for {
		select {
		case <-exited:
			return
		case <-deadline:
			_ = cmd.Process.Kill()
		case s := <-signals:
			switch {
			case s == syscall.SIGHUP: // The provider is gone, and nobody would record the outcome.
				_ = cmd.Process.Kill()
			case deadline == nil: // A second SIGINT would make an engine abandon its state.
				_ = cmd.Process.Signal(os.Interrupt)
				deadline = time.After(grace)
			}
		}
	}
}

// commandEnv unwraps the box's variables. They override those that the caller of
// the launcher set.
func commandEnv() []string {
	env := []string{}
	for _, kv := range os.Environ() {
		name, _, _ := strings.Cut(kv, "=")
		if wrapped, ok := strings.CutPrefix(kv, envPrefix); ok {
			env = append(env, wrapped)
		} else if _, overridden := os.LookupEnv(envPrefix + name); !overridden && !strings.HasPrefix(name, envOwn) {
			env = append(env, kv)
		}
	}
	return env
}

func launchFailed(program string, err error) int {
	fmt.Fprintf(os.Stderr, "Cannot start %s: %v\n", program, err)
	return exitLaunchFailed
}
