//go:build !linux

package accelerator

import (
	"context"
	"io/fs"
	"net"
	"os"
)

// watchedPID is the process that the engine takes for the provider.
func watchedPID() int64 { return int64(os.Getpid()) }

// identify takes every caller for the engine. With no sandbox, there is nobody to keep out.
func (s *Session) identify(net.Conn) (caller, error) {
	return caller{env: s.run.Box.With(s.Env()).Env, dir: s.run.Dir}, nil
}

func dialSocket(ctx context.Context, path string) (net.Conn, error) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return nil, errNoSocket
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
