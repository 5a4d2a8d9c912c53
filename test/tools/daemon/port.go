package daemon

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Ports come from below the range that Linux and macOS give to outgoing connections, so that no
// client takes one before its server has started, or while it is down.
const (
	firstPort = 20000
	portCount = 12000
)

var givenPorts sync.Map

// FreePort returns a loopback TCP port that is free now, and that this process was not given before.
func FreePort(ctx context.Context) (int, error) {
	var err error
	for range 100 {
		port := firstPort + rand.N(portCount) //nolint:gosec // Random only to avoid other test processes.
		if _, given := givenPorts.LoadOrStore(port, struct{}{}); given {
			continue
		}
		var l net.Listener
		if l, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			return port, l.Close()
		}
	}
	return 0, fmt.Errorf("cannot find a free port: %w", err)
}
