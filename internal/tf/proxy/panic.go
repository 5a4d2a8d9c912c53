package proxy

import (
	"errors"
	"fmt"
	"runtime/debug"
)

var errPanic = errors.New("the accelerator had an internal error")

// onPanic stops a panic, and passes it to fail as an error that wraps errPanic. It must be
// deferred directly. Every goroutine that works for a run defers it, because the proxy parses
// what a tenant's providers send, and it shares its process with all other runs.
func onPanic(fail func(error)) {
	if value := recover(); value != nil {
		fail(fmt.Errorf("%w: %v\n%s", errPanic, value, debug.Stack()))
	}
}
