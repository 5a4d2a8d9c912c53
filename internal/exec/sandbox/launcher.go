package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// exitLaunchFailed is the code that a shell returns for a command that it cannot run. It must not
// be 2, because a plan exits with 2 to say that there are changes.
const exitLaunchFailed = 126

// KilledNotice is printed to standard error when a signal has ended the command.
const KilledNotice = "The process was ended by a signal"

// If this process was started as a launcher, init does the launcher's work and exits. It is done
// here for two reasons: init runs on the main thread, which holds the parent-death signal, and most
// of the program's other packages have not done their start-up work yet.
func init() { //nolint:gochecknoinits // See above.
	program := os.Getenv(envProgram)
	switch {
	case os.Getenv(envPrint) != "":
		fmt.Fprintln(os.Stdout, os.Getenv(envPrint))
		os.Exit(0)
	case program == "":
	case os.Getenv(envConfine) != "":
		os.Exit(launchFailed(program, confineAndExec(program, os.Args[1:])))
	default:
		os.Exit(launch(program, os.Args[1:]))
	}
}

// confineAndExec confines this process and replaces it with the command. It returns only if that
// fails.
func confineAndExec(program string, args []string) error {
	var rules PathRules
	if err := json.Unmarshal([]byte(os.Getenv(envPathRules)), &rules); err != nil {
		return err
	}
	if err := rules.enforce(); err != nil {
		return fmt.Errorf("cannot confine it: %w", err)
	}
	return syscall.Exec(program, append([]string{program}, args...), commandEnv())
}

// command returns the launcher's child process. The path rules are enforced in the child and not in
// the launcher. If both were in one Landlock domain, the command could kill the launcher and leave
// daemons behind.
func command(program string, args []string) (*exec.Cmd, error) {
	env := commandEnv()
	if os.Getenv(envPathRules) != "" {
		var err error
		if program, err = os.Executable(); err != nil {
			return nil, err
		}
		env = append(os.Environ(), envConfine+"=1")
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
	// A process supervisor may send SIGTERM to every process, but only the provider decides when a
	// command stops. SIGPIPE is caught so that, once the provider is gone, a write to its pipes
	// does not end the launcher before the command's descendants. Notify is used because the
	// command would inherit Ignore.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGPIPE)

	grace, err := time.ParseDuration(os.Getenv(envGrace))
	if err != nil {
		return launchFailed(program, err)
	}
	if err := errors.Join(adoptDescendants(), limitFileSize()); err != nil {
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

// limitFileSize sets the limit that the command and its descendants inherit, and cannot raise.
func limitFileSize() error {
	setting := os.Getenv(envFileSize)
	if setting == "" {
		return nil
	}
	size, err := strconv.ParseUint(setting, 10, 64)
	var current syscall.Rlimit
	if err := errors.Join(err, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &current)); err != nil {
		return err
	}
	size = min(size, current.Cur)
	return syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: size})
}

// supervise passes signals on to the command, and returns when the command has exited.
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

// commandEnv returns the command's environment. The sandbox's variables lose their prefix, and
// override any variables that the launcher's caller set.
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
