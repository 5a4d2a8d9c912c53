package proxy

import (
	"context"
	"crypto/subtle"
	"net"
)

// A caller is the process at the other end of a connection.
type caller struct {
	env map[string]string
	dir string

	// nested means that the caller is not the run's engine, but a process that has inherited the
	// engine's environment, such as an engine that a provisioner started.
	nested bool
}

// An authListener accepts connections only from the processes of its own run, which have the
// session's TF_REATTACH_PROVIDERS in their environment. Other runs have the same user ID, and
// before version 9 Landlock does not stop them from connecting to a socket.
type authListener struct {
	net.Listener

	session  *Session
	endpoint *endpoint
}

func (l authListener) Accept() (net.Conn, error) {
	s := l.session
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		who, err := s.identify(conn)
		if err != nil || subtle.ConstantTimeCompare([]byte(who.env[envReattach]), []byte(s.reattach)) != 1 {
			_ = conn.Close()
			continue
		}
		delete(who.env, envReattach)
		if !who.nested {
			s.engineSeen.Store(true)
		}

		ctx, cancel := context.WithCancel(context.Background())
		c := &connection{session: s, endpoint: l.endpoint, caller: who, ctx: ctx}
		s.spawn(func() {
			<-ctx.Done()
			c.end()
		})
		return trackedConn{Conn: conn, address: address{Addr: l.Addr(), connection: c}, cancel: cancel}, nil
	}
}

// A trackedConn ties a socket to its connection. Closing the socket ends the connection's context.
// gRPC gives a handler nothing of the socket but the remote address, so that address carries the
// connection.
type trackedConn struct {
	net.Conn

	address address
	cancel  func()
}

type address struct {
	net.Addr

	connection *connection
}

func (a trackedConn) RemoteAddr() net.Addr { return a.address }

func (a trackedConn) Close() error {
	a.cancel()
	return a.Conn.Close()
}
