package chaos

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
)

// A cue is what a kill's delay counts from.
type cue string

const (
	started  cue = "the start"
	running  cue = "a run begins"
	applying cue = "an apply begins"
)

// An outage says when the API server is down, in relation to the signal.
type outage string

const (
	never  outage = ""
	before outage = "before"
	during outage = "during"
	after  outage = "after"
)

// cueTime is how long a cue is waited for. The kill then comes without it.
const cueTime = 30 * time.Second

type kill struct {
	signal   syscall.Signal
	cue      cue
	delay    time.Duration
	grace    time.Duration
	empty    bool
	outage   outage
	downtime time.Duration
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func upTo(rng *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(rng.Int64N(int64(limit))).Round(time.Millisecond)
}

func drawKill(rng *rand.Rand) kill {
	k := kill{
		signal:   pick(rng, syscall.SIGTERM, syscall.SIGKILL),
		cue:      pick(rng, started, running, running, applying, applying, applying, applying, applying),
		delay:    upTo(rng, 4*time.Second),
		grace:    upTo(rng, 2*time.Second),
		empty:    pick(rng, true, false),
		downtime: upTo(rng, 4*time.Second),
	}
	if rng.IntN(4) == 0 {
		k.outage = pick(rng, before, during, after)
	}
	return k
}

func (k kill) String() string {
	text := fmt.Sprintf("SIGKILL %s after %s", k.delay, k.cue)
	if k.signal == syscall.SIGTERM {
		text = fmt.Sprintf("SIGTERM %s after %s, grace %s", k.delay, k.cue, k.grace)
	}
	if k.outage != never {
		text += ", outage " + string(k.outage)
	}
	if k.empty {
		text += ", work folder emptied"
	}
	return text
}

type killer struct {
	t       *testing.T
	cluster *h.Cluster
	team    *team
	figures *figures

	// born is when the present provider was started.
	born time.Time
}

func (k *killer) start(grace time.Duration) *controlplane.Provider {
	k.born = time.Now()
	return k.cluster.StartProvider(k.t, controlplane.ProviderOptions{Args: []string{"--shutdown-grace=" + grace.String()}})
}

// carryOut is one provider's life. It says what the signal hit.
func (k *killer) carryOut(plan kill) string {
	p := k.start(plan.grace)
	k.await(plan.cue)
	time.Sleep(plan.delay)
	if plan.outage == before {
		k.stopAPIServer(plan.downtime)
		k.startAPIServer()
	}

	// No run can end while the API server is down, so these are still there at the signal.
	runs, applies := k.active()
	if plan.outage == during {
		k.stopAPIServer(plan.downtime / 2)
	}
	if err := p.Signal(plan.signal); err != nil {
		k.t.Fatalf("the provider ended by itself: %v\n%s", err, p.Tail())
	}
	switch plan.outage {
	case during:
		time.Sleep(plan.downtime / 2)
	case after:
		time.Sleep(plan.grace / 2)
		k.stopAPIServer(plan.downtime)
	default:
	}
	k.startAPIServer()
	k.bury(p, plan)

	k.figures.signals[plan.signal]++
	k.figures.hitRun += min(runs, 1)
	k.figures.hitApply += min(applies, 1)
	return fmt.Sprintf("hit %d runs, %d of them applying", runs, applies)
}

func (k *killer) bury(p *controlplane.Provider, plan kill) {
	select {
	case <-p.Done():
	case <-time.After(settleTime):
		k.t.Fatalf("the provider did not exit:\n%s", p.Tail())
	}
	if plan.signal == syscall.SIGTERM && p.ExitCode() > 0 {
		k.t.Errorf("the provider exited with %d after SIGTERM:\n%s", p.ExitCode(), p.Tail())
	}
	if plan.empty {
		k.figures.emptied++
		// The engines outlive a killed provider by a moment.
		h.Eventually(k.t, "an empty work folder", func() bool { return controlplane.RemoveAll(k.cluster.WorkDir) == nil })
	}
}

func (k *killer) stopAPIServer(downtime time.Duration) {
	k.figures.outages++
	k.cluster.StopAPIServer()
	time.Sleep(downtime)
}

func (k *killer) startAPIServer() { h.Must(k.t, k.cluster.StartAPIServer(k.t.Context())) }

func (k *killer) await(c cue) {
	for deadline := time.Now().Add(cueTime); c != started && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if runs, applies := k.active(); applies > 0 || runs > 0 && c == running {
			return
		}
	}
}

// active counts the present provider's runs, and those that are changing the world.
func (k *killer) active() (runs, applies int) {
	for _, name := range k.team.names() {
		r, err := k.cluster.Store.Get(k.t.Context(), record.Key{Scope: record.ScopeNamespaced, Tenant: k.team.namespace, Name: name})
		if err != nil || r.Lease == nil || r.Lease.Started.Before(k.born) {
			continue
		}
		if runs++; r.Lease.Applying {
			applies++
		}
	}
	return runs, applies
}
