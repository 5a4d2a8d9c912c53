package proxy

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// The engines never say that they are done with a reattached provider. So a process
// that has no state is ended when it falls idle, and another starts if need be.
// Terraform makes a connection for each call of a function.
const (
	linger              = 2 * time.Second
	lingerAfterFunction = 10 * time.Millisecond
)

var errEnded = errors.New("the provider has been shut down")

// A connection is what the engine takes for one provider process.
type connection struct {
	session  *Session
	endpoint *endpoint
	caller   caller
	closed   <-chan struct{}

	mu      sync.Mutex
	process *process

	// failure is why no process may start any more.
	failure error

	// stateful means that the process has had a call that it may remember.
	stateful bool

	// calls counts all that were forwarded, and active those still in progress.
	calls, active int
}

func (c *connection) started() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.process != nil
}

func (c *connection) hasState() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stateful
}

// acquire returns the process for a call, and starts it if there is none.
func (c *connection) acquire(r role) (*process, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process == nil && c.failure == nil {
		c.process, c.failure = c.start(r)
	}
	if c.failure != nil {
		return nil, c.failure
	}
	c.stateful = c.stateful || r == stateful
	c.calls++
	c.active++
	return c.process, nil
}

func (c *connection) release(r role) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.active--; c.active > 0 || c.stateful {
		return
	}
	calls, wait := c.calls, linger
	if r == callFunction && calls == 1 {
		wait = lingerAfterFunction
	}
	time.AfterFunc(wait, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		// One that has crashed stays, so that later calls fail as they would have.
		if c.calls == calls && c.process != nil && !c.process.hasExited() {
			c.dismiss()
		}
	})
}

// end ends the process, and lets no other start.
func (c *connection) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure = errEnded
	if c.process != nil {
		c.dismiss()
	}
}

func (c *connection) dismiss() {
	c.session.work.Go(c.process.end)
	c.process = nil
}

// start starts a process for a first call.
func (c *connection) start(first role) (*process, error) {
	// Other calls wait for this start too, so only the connection's end cancels it.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-c.closed:
			cancel()
		case <-ctx.Done():
		}
	}()

	s, e := c.session, c.endpoint
	box := s.run.Sandbox.Reading(e.Dir)
	box.Env = c.caller.env
	p, err := launch{box: box, dir: c.caller.dir, program: e.program, sockets: s.run.Sockets, crashed: func(words string) {
		s.crashed(fmt.Sprintf("The provider %s crashed: %s", e.Address, words))
	}}.start(ctx)
	if err != nil {
		if ctx.Err() == nil {
			s.crashed(fmt.Sprintf("The provider %s did not start: %v", e.Address, err))
		}
		return nil, err
	}
	if first != getSchema && (c.caller.guest || e.schema == nil || !e.schema.optional) {
		// Whatever made this fail will fail the call that follows too.
		_, _ = p.ask(ctx, schemaMethod(p.protocol))
	}
	return p, nil
}
