package proxy

import (
	"context"
	"crypto/subtle"
	"maps"
	"math"
	"net"
	"slices"
	"sync"

	"google.golang.org/grpc"
)

// maxCrashes is how many different crashes a session reports.
const maxCrashes = 5

// A Session serves all the commands of one run.
type Session struct {
	run       Run
	replies   replies
	endpoints []*endpoint
	skipped   map[string]error

	server   *grpc.Server
	doors    []door
	reattach string

	// work counts the doors, the connections and the processes that are ending.
	work sync.WaitGroup

	mu      sync.Mutex
	crashes []string
}

func newSession(r Run, replies replies) *Session {
	return &Session{run: r, replies: replies, skipped: map[string]error{}, server: grpc.NewServer(
		grpc.UnknownServiceHandler(handle),
		grpc.MaxRecvMsgSize(math.MaxInt32),
		grpc.WaitForHandlers(true),
	)}
}

// Env returns the variables to add to the engine's box.
func (s *Session) Env() map[string]string {
	if s.reattach == "" {
		return nil
	}
	return map[string]string{envReattach: s.reattach}
}

// Skipped says, by address, why a provider is not served. The engine starts such
// a provider itself, so init has to have installed it.
func (s *Session) Skipped() map[string]error { return maps.Clone(s.skipped) }

// Crashes returns the last words of the providers that died. They are not scrubbed.
func (s *Session) Crashes() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.crashes)
}

func (s *Session) crashed(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.crashes) < maxCrashes && !slices.Contains(s.crashes, message) {
		s.crashes = append(s.crashes, message)
	}
}

// Close ends every provider process, and waits for them. It may be called again.
func (s *Session) Close() {
	s.server.Stop()
	for _, d := range s.doors {
		_ = d.Close()
	}
	s.work.Wait()
}

// A caller is the process at the other end of a connection.
type caller struct {
	env map[string]string
	dir string

	// guest means that it is not the run's engine, but something that has inherited
	// its environment, such as an engine run by a provisioner.
	guest bool
}

// A door lets in only the processes of its run. Other runs have the same user,
// and before version 9 Landlock does not keep them from a socket.
type door struct {
	net.Listener

	session  *Session
	endpoint *endpoint
}

func (d door) Accept() (net.Conn, error) {
	s := d.session
	for {
		conn, err := d.Listener.Accept()
		if err != nil {
			return nil, err
		}
		who, err := s.identify(conn)
		if err != nil || subtle.ConstantTimeCompare([]byte(who.env[envReattach]), []byte(s.reattach)) != 1 {
			_ = conn.Close()
			continue
		}
		delete(who.env, envReattach)

		open, hangUp := context.WithCancel(context.Background())
		c := &connection{session: s, endpoint: d.endpoint, caller: who, closed: open.Done()}
		s.work.Go(func() {
			<-c.closed
			c.end()
		})
		return admitted{Conn: conn, address: address{Addr: d.Addr(), connection: c}, hangUp: hangUp}, nil
	}
}

// An admitted socket tells its connection of its end, and leads each call to it
// by way of the peer's address.
type admitted struct {
	net.Conn

	address address
	hangUp  func()
}

type address struct {
	net.Addr

	connection *connection
}

func (a admitted) RemoteAddr() net.Addr { return a.address }

func (a admitted) Close() error {
	a.hangUp()
	return a.Conn.Close()
}
