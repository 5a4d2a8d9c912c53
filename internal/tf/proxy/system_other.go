//go:build !linux

package proxy

import (
	"context"
	"io/fs"
	"net"
	"os"
)

// watchedPID is the PID that the engine is given for the provider.
func watchedPID() int64 { return int64(os.Getpid()) }

// identify treats every caller as the run's engine. Without a sandbox, runs are not isolated
// anyway.
func (s *Session) identify(net.Conn) (caller, error) {
	return caller{env: s.run.Sandbox.With(s.Env()).Env, dir: s.run.Dir}, nil
}

func dialSocket(ctx context.Context, path string) (net.Conn, error) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return nil, errNoSocket
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
