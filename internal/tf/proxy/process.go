package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/provideriac/provider-iac/internal/exec/sandbox"
)

// The engines give a provider as long to start, and to exit.
const (
	startTimeout = time.Minute
	exitTimeout  = 2 * time.Second
)

// A launch says how to start a provider.
type launch struct {
	box                   sandbox.Sandbox
	dir, program, sockets string

	// crashed hears of a process that has started, and then exits unasked.
	crashed func(lastWords string)
}

// A process is a running provider.
type process struct {
	protocol int
	client   *grpc.ClientConn

	kill   func()
	exited chan struct{}

	// needed is true from the handshake until the process is asked to end.
	needed atomic.Bool
}

// start returns once the provider is connected. The context bounds only the start.
func (l launch) start(ctx context.Context) (*process, error) {
	// From version 9, Landlock keeps other runs from the socket.
	secure := !l.box.Confined || sandbox.ABI() < 9
	box, err := l.pluginBox(secure)
	if err != nil {
		return nil, err
	}
	life, kill := context.WithCancel(context.Background())
	p := &process{kill: kill, exited: make(chan struct{})}
	stderr := &lastWords{}
	greeting, err := p.run(life, l, box, stderr)
	if err != nil {
		kill()
		return nil, err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.New("it was not ready within a minute"))
	defer cancel()
	select {
	case line := <-greeting:
		err = p.connect(ctx, line, l.sockets, secure)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		if errors.Is(err, errSilent) {
			p.awaitExit()
		}
		kill()
		<-p.exited
		return nil, fmt.Errorf("%w%s", err, strings.TrimRight("\n"+stderr.String(), "\n"))
	}
	p.needed.Store(true)
	go p.drainOutput(life)
	return p, nil
}

// pluginBox adds what the engines tell a provider.
func (l launch) pluginBox(secure bool) (sandbox.Sandbox, error) {
	box := l.box.With(map[string]string{
		"TF_PLUGIN_MAGIC_COOKIE":   "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
		"PLUGIN_PROTOCOL_VERSIONS": "5,6",
		"PLUGIN_MIN_PORT":          "10000",
		"PLUGIN_MAX_PORT":          "25000",
		"PLUGIN_UNIX_SOCKET_DIR":   l.sockets,
	})
	// A provider ignores the interrupt that comes before the kill.
	box.Grace = 0
	if !secure {
		return box, nil
	}
	id, err := ownIdentity()
	box.Env["PLUGIN_CLIENT_CERT"] = id.pem
	return box, err
}

// run starts the program, and returns where its first line of output will arrive.
func (p *process) run(life context.Context, l launch, box sandbox.Sandbox, stderr *lastWords) (<-chan string, error) {
	cmd, err := box.Command(life, l.dir, l.program)
	if err != nil {
		return nil, err
	}
	stdout, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = w, stderr, time.Minute
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	greeting := make(chan string, 1)
	go func() {
		defer stdout.Close()
		line, _ := bufio.NewReaderSize(stdout, 16<<10).ReadSlice('\n')
		greeting <- string(line)
		_, _ = io.Copy(io.Discard, stdout)
	}()
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // The outcome is read from ProcessState.
		if p.needed.Load() {
			l.crashed(strings.TrimSpace(cmd.ProcessState.String() + "\n" + stderr.String()))
		}
	}()
	return greeting, nil
}

func (p *process) connect(ctx context.Context, line, sockets string, secure bool) error {
	h, err := parseHandshake(line, sockets)
	if err != nil {
		return err
	}
	transport, err := h.credentials(secure)
	if err != nil {
		return err
	}
	conn, err := dialSocket(ctx, h.socket)
	if err != nil {
		return err
	}
	// There is one connection. If it breaks, the provider is taken to be gone.
	var used atomic.Bool
	p.protocol = h.protocol
	p.client, err = grpc.NewClient("passthrough:///localhost",
		grpc.WithTransportCredentials(transport),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, net.ErrClosed
			}
			return conn, nil
		}),
		grpc.WithIdleTimeout(0),
		grpc.WithDisableRetry(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)
	return err
}

// drainOutput reads what the provider prints after its handshake, or it would block.
func (p *process) drainOutput(ctx context.Context) {
	stream, err := p.client.NewStream(ctx, anyShape, stdioMethod)
	if err != nil || stream.SendMsg(new(frame)) != nil || stream.CloseSend() != nil {
		return
	}
	for err == nil {
		err = stream.RecvMsg(new(frame))
	}
}

// ask makes a call with an empty request.
func (p *process) ask(ctx context.Context, method string) ([]byte, error) {
	reply := new(frame)
	err := p.client.Invoke(ctx, method, new(frame), reply)
	return bytesOf(reply), err
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) awaitExit() {
	select {
	case <-p.exited:
	case <-time.After(exitTimeout):
	}
}

// end asks the provider to exit, kills it if it does not, and waits.
func (p *process) end() {
	p.needed.Store(false)
	ctx, cancel := context.WithTimeout(context.Background(), exitTimeout)
	defer cancel()
	_, _ = p.ask(ctx, shutdownMethod) // A provider hangs up before it replies.
	_ = p.client.Close()
	select {
	case <-p.exited:
	case <-ctx.Done():
	}
	p.kill()
	<-p.exited
}
