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

// watchedPID is the process that the engine takes for the provider. Terraform sends
// it signal 0 every second, and cancels all calls if that fails, as under Landlock
// it does for any process outside the box. The kernel reads only the low 32 bits,
// so this number is 0, the engine's own process group. Go refuses a plain 0.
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
	// The engine leads a process group, under a launcher that this process started.
	launcher, group := family(pid)
	starter, _ := family(launcher)
	who.guest = group != pid || starter != strconv.Itoa(os.Getpid())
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

// family returns a process's parent and group, or nothing if it is gone.
func family(pid string) (parent, group string) {
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	// The line is "pid (name) state parent group ...", and the name may hold anything.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if err != nil || len(fields) < 3 {
		return "", ""
	}
	return string(fields[1]), string(fields[2])
}

// dialSocket connects to the socket at path, and never to where a link there leads.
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
