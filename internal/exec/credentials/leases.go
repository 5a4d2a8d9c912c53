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
	// revokeTimeout is for all the leases of a run, whose result waits for them.
	revokeTimeout = 15 * time.Second

	minRenewalWait = 250 * time.Millisecond
)

// A term is how long Vault grants something for.
type term struct {
	Seconds   int64 `json:"lease_duration"`
	Renewable bool  `json:"renewable"`
}

func (t term) end() time.Time { return time.Now().Add(time.Duration(t.Seconds) * time.Second) }

// A lease is that of a secret, or of a login's token.
type lease struct {
	name   string
	term   term
	renew  func(context.Context) (term, error)
	revoke func(context.Context) error
}

// leases keeps those of a run alive until end. It heeds no context of the run's,
// because an interrupted run needs its credentials to wind up.
type leases struct {
	held    []lease
	stops   []context.CancelFunc
	keepers sync.WaitGroup

	mu       sync.Mutex
	warnings []string
}

func (s *leases) hold(l lease) {
	s.held = append(s.held, l)
	if l.term.Seconds > 0 {
		ctx, stop := context.WithCancel(context.Background()) //nolint:gosec // end calls it.
		s.stops = append(s.stops, stop)
		s.keepers.Go(func() { s.keep(ctx, l) })
	}
}

// keep renews a lease whenever half of what it had left has passed.
func (s *leases) keep(ctx context.Context, l lease) {
	renewable, end := l.term.Renewable, l.term.end()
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

// end revokes the leases, and returns what went wrong with any of them.
func (s *leases) end() []string {
	for _, stop := range s.stops {
		stop()
	}
	s.keepers.Wait()

	ctx, cancel := context.WithTimeout(context.Background(), revokeTimeout)
	defer cancel()
	// The token goes last, since it revokes the others.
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
