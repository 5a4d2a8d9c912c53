package proxy

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

// anyShape describes a call of which nothing is known. On the wire, a unary call is
// a stream of one message.
var anyShape = &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}

func handle(_ any, stream grpc.ServerStream) error {
	name, _ := grpc.MethodFromServerStream(stream)
	if p, ok := peer.FromContext(stream.Context()); ok {
		if a, ok := p.Addr.(address); ok {
			return a.connection.serve(name, stream)
		}
	}
	return status.Error(codes.Internal, "the call has no connection")
}

func (c *connection) serve(name string, stream grpc.ServerStream) error {
	switch name {
	case stdioMethod:
		// With no call open for 30 minutes, the engine's gRPC would hang up and dial
		// again, and so lose the process that it has configured.
		<-stream.Context().Done()
		return nil
	case brokerMethod:
		// The engines open it on every connection, and do without it.
		return status.Error(codes.Unimplemented, "not served")
	case shutdownMethod:
		c.end()
		return stream.SendMsg(new(frame))
	}
	m := methodOf(c.endpoint.protocol, name)
	switch {
	case m.role == stop && !c.started():
		return stream.SendMsg(new(frame))
	case c.caller.guest || c.endpoint.schema == nil:
	case m.role == getSchema || m.role == getIdentities:
		return c.describe(name, m, stream)
	case m.role == question && c.session.run.Scope != "":
		return c.answer(name, m, stream)
	}
	return c.forward(name, m, stream)
}

// describe answers a request for schemas.
func (c *connection) describe(name string, m method, stream grpc.ServerStream) error {
	call, err := overhear(stream)
	if err != nil {
		return err
	}
	switch e := c.endpoint; {
	case len(call.request) > 0: // It is empty in every protocol that is known.
		return c.forward(name, m, call)
	case m.role == getSchema:
		return stream.SendMsg(frameOf(e.schema.types.render(e.keep)))
	case e.schema.hasIdentities:
		return stream.SendMsg(frameOf(e.schema.identities.render(e.keep)))
	}
	return status.Error(codes.Unimplemented, "the provider has no resource identities")
}

// answer repeats a clean reply from an unconfigured process. When the engines plan a
// resource they validate it again, on a configured one, and that is always forwarded.
func (c *connection) answer(name string, m method, stream grpc.ServerStream) error {
	if c.hasState() {
		return c.forward(name, m, stream)
	}
	call, err := overhear(stream)
	if err != nil {
		return err
	}
	key, replies := c.replyKey(name, call.request), c.session.replies.others
	if m.costly {
		replies = c.session.replies.costly
	}
	if reply, ok := replies.get(key); ok {
		return stream.SendMsg(frameOf(reply))
	}
	if err := c.forward(name, m, call); err != nil {
		return err
	}
	if len(call.replies) == 1 && lacks(call.replies[0], m.diagnostics) && !c.hasState() && key == c.replyKey(name, call.request) {
		replies.put(key, call.replies[0], cap(call.replies[0]))
	}
	return nil
}

// An overheard call has had its request read. It gives it out again, and notes the replies.
type overheard struct {
	grpc.ServerStream

	request  []byte
	repeated bool
	replies  [][]byte
}

func overhear(stream grpc.ServerStream) (*overheard, error) {
	request := new(frame)
	err := stream.RecvMsg(request)
	return &overheard{ServerStream: stream, request: bytesOf(request)}, err
}

func (o *overheard) RecvMsg(message any) error {
	f, ok := message.(*frame)
	if !ok || o.repeated {
		return o.ServerStream.RecvMsg(message)
	}
	o.repeated = true
	f.ProtoReflect().SetUnknown(o.request)
	return nil
}

func (o *overheard) SendMsg(message any) error {
	if f, ok := message.(*frame); ok {
		o.replies = append(o.replies, bytesOf(f))
	}
	return o.ServerStream.SendMsg(message)
}

// forward passes a call to the connection's process.
func (c *connection) forward(name string, m method, stream grpc.ServerStream) error {
	p, err := c.acquire(m.role)
	if err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	defer c.release(m.role)
	err = relay(p.client, name, stream)
	if status.Code(err) == codes.Unavailable {
		// A crash has to be on record before the engine can fail of it.
		p.awaitExit()
	}
	return err
}

// relay copies messages both ways, and then the provider's status.
func relay(provider *grpc.ClientConn, name string, engine grpc.ServerStream) error {
	headers, _ := metadata.FromIncomingContext(engine.Context())
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(engine.Context(), headers))
	defer cancel()
	call, err := provider.NewStream(ctx, anyShape, name)
	if err != nil {
		return err
	}
	go relayRequests(engine, call)

	if headers, err := call.Header(); err == nil && headers != nil {
		if err := engine.SendHeader(headers); err != nil {
			return err
		}
	}
	for {
		reply := new(frame)
		if err := call.RecvMsg(reply); err != nil {
			engine.SetTrailer(call.Trailer())
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		if err := engine.SendMsg(reply); err != nil {
			return err
		}
	}
}

// relayRequests closes the stream only if the engine has, so that one that was cut
// short never looks whole. After any other error, gRPC cancels the call.
func relayRequests(engine grpc.ServerStream, call grpc.ClientStream) {
	for {
		request := new(frame)
		err := engine.RecvMsg(request)
		if errors.Is(err, io.EOF) {
			_ = call.CloseSend()
		}
		if err != nil || call.SendMsg(request) != nil {
			return
		}
	}
}
