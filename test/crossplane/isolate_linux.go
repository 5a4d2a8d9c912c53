package crossplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const envIsolated = "IAC_TEST_ISOLATED"

// Isolate restarts this program in a network namespace that has only loopback, calls run there, and returns the exit code. The given
// host names resolve to loopback. Call it from TestMain. It needs root or user namespaces.
func Isolate(run func() int, hosts ...string) int {
	if os.Getenv(envIsolated) == "" {
		return restart()
	}
	if err := setUpNetwork(hosts); err != nil {
		fmt.Fprintln(os.Stderr, "cannot set up the tests' network:", err)
		return 1
	}
	return run()
}

func restart() int {
	cmd := exec.CommandContext(context.Background(), "/proc/self/exe", os.Args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(), envIsolated+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	// The parent-death signal is sent when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Run()
	if cmd.ProcessState == nil {
		fmt.Fprintln(os.Stderr, "cannot make a network namespace: run as root, or allow user namespaces:", err)
		return 1
	}
	return cmd.ProcessState.ExitCode()
}

func setUpNetwork(hosts []string) error {
	// Someone could set the variable by hand. Refuse to change the machine's own network in that case.
	if err := onlyLoopback(); err != nil {
		return err
	}
	if err := bringUpLoopback(); err != nil {
		return fmt.Errorf("cannot bring up loopback: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot make the mounts private: %w", err)
	}
	file, err := os.CreateTemp("", "hosts-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = fmt.Fprintln(file, "127.0.0.1 localhost", strings.Join(hosts, " "))
	return errors.Join(err, file.Close(), unix.Mount(file.Name(), "/etc/hosts", "", unix.MS_BIND, ""))
}

func bringUpLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
