package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// watchedPID is the PID that the engine is given for the provider. Terraform sends it signal 0
// every second, and cancels all calls if that fails. Under Landlock it fails for any process
// outside the sandbox. The kernel reads only the low 32 bits, so this number means 0, the engine's
// own process group. Go refuses a plain 0.
func watchedPID() int64 { return 1 << 32 }

// identify asks the kernel who has connected.
func (*Session) identify(conn net.Conn) (caller, error) {
	pid, err := peerPID(conn)
	if err != nil {
		return caller{}, err
	}
	environ, err := os.ReadFile("/proc/" + pid + "/environ")
	if err != nil {
		return caller{}, err
	}
	who := caller{env: map[string]string{}}
	for entry := range strings.SplitSeq(string(environ), "\x00") {
		if name, value, ok := strings.Cut(entry, "="); ok {
			who.env[name] = value
		}
	}
	// The run's engine leads a process group, and its parent is a launcher that this process
	// started.
	launcher, group := parentAndGroup(pid)
	starter, _ := parentAndGroup(launcher)
	who.nested = group != pid || starter != strconv.Itoa(os.Getpid())
	who.dir, err = os.Readlink("/proc/" + pid + "/cwd")
	return who, err
}

func peerPID(conn net.Conn) (string, error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return "", errors.New("not a Unix socket")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return "", err
	}
	var peer *unix.Ucred
	failed := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(failed, err); err != nil {
		return "", err
	}
	return strconv.Itoa(int(peer.Pid)), nil
}

// parentAndGroup returns a process's parent and group, or empty strings if the process is gone.
func parentAndGroup(pid string) (parent, group string) {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	// The line is "pid (name) state parent group ...", and the name may hold anything.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if err != nil || len(fields) < 3 {
		return "", ""
	}
	return string(fields[1]), string(fields[2])
}

// dialSocket connects to the socket at path. It does not follow a symbolic link there.
func dialSocket(ctx context.Context, path string) (net.Conn, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot open its socket: %w", err)
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFSOCK {
		return nil, errNoSocket
	}
	return new(net.Dialer).DialContext(ctx, "unix", "/proc/self/fd/"+strconv.Itoa(fd))
}
