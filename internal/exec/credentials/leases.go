package credentials

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// revokeTimeout bounds the revoking of all the leases of a run, because the run's result waits
	// for it.
	revokeTimeout = 15 * time.Second

	minRenewalWait = 250 * time.Millisecond
)

// A ttl is how long Vault grants a lease for.
type ttl struct {
	Seconds   int64 `json:"lease_duration"`
	Renewable bool  `json:"renewable"`
}

func (t ttl) end() time.Time { return time.Now().Add(time.Duration(t.Seconds) * time.Second) }

// A lease is Vault's lease on a secret or on a login's token.
type lease struct {
	name   string
	ttl    ttl
	renew  func(context.Context) (ttl, error)
	revoke func(context.Context) error
}

// leases renews the leases of a run until end is called. It ignores the run's context, because an
// interrupted run still needs its credentials to shut down cleanly.
type leases struct {
	held     []lease
	stops    []context.CancelFunc
	renewers sync.WaitGroup

	mu       sync.Mutex
	warnings []string
}

func (s *leases) hold(l lease) {
	s.held = append(s.held, l)
	if l.ttl.Seconds > 0 {
		ctx, stop := context.WithCancel(context.Background()) //nolint:gosec // end calls it.
		s.stops = append(s.stops, stop)
		s.renewers.Go(func() {
			defer s.survivePanic()
			s.keepRenewed(ctx, l)
		})
	}
}

// survivePanic keeps a panic in a renewal from ending the process, and with it every run.
func (s *leases) survivePanic() {
	if value := recover(); value != nil {
		s.warnf("A bug stopped the renewal of a lease; please report it: %v", value)
	}
}

// keepRenewed renews a lease each time half of its remaining time has passed.
func (s *leases) keepRenewed(ctx context.Context, l lease) {
	renewable, end := l.ttl.Renewable, l.ttl.end()
	for time.Now().Before(end) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(time.Until(end)/2, minRenewalWait)):
		}
		if !renewable {
			continue
		}
		switch granted, err := l.renew(ctx); {
		case ctx.Err() != nil:
			return
		case err != nil:
			s.warnf("Cannot renew %s: %s", l.name, err)
			renewable = run.ClassOf(err) != run.Blocked
		default:
			renewable, end = granted.Renewable, granted.end()
		}
	}
	s.warnf("In Vault, %s ran out before the run ended. Give it a longer TTL and max TTL", l.name)
}

// end revokes the leases, and returns a warning for everything that went wrong with them.
func (s *leases) end() []string {
	for _, stop := range s.stops {
		stop()
	}
	s.renewers.Wait()

	ctx, cancel := context.WithTimeout(context.Background(), revokeTimeout)
	defer cancel()
	// The login's token is revoked last, because it is needed to revoke the other leases.
	for _, l := range slices.Backward(s.held) {
		if err := l.revoke(ctx); err != nil {
			s.warnf("Cannot revoke %s, which lasts until it expires: %s", l.name, err)
		}
	}
	slices.Sort(s.warnings)
	return slices.Compact(s.warnings)
}

func (s *leases) warnf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnings = append(s.warnings, strings.TrimSuffix(fmt.Sprintf(format, args...), ".")+".")
}
