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

// A trigger is the event that starts a kill's delay.
type trigger string

const (
	started  trigger = "the start"
	running  trigger = "a run begins"
	applying trigger = "an apply begins"
)

// An outage says when the API server is down, in relation to the signal.
type outage string

const (
	never  outage = ""
	before outage = "before"
	during outage = "during"
	after  outage = "after"
)

// triggerTimeout limits the wait for a trigger. After that the kill goes ahead anyway.
const triggerTimeout = 30 * time.Second

type killPlan struct {
	signal       syscall.Signal
	trigger      trigger
	delay        time.Duration
	grace        time.Duration
	emptyWorkDir bool
	outage       outage
	downtime     time.Duration
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func upTo(rng *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(rng.Int64N(int64(limit))).Round(time.Millisecond)
}

func randomKillPlan(rng *rand.Rand) killPlan {
	k := killPlan{
		signal:       pick(rng, syscall.SIGTERM, syscall.SIGKILL),
		trigger:      pick(rng, started, running, running, applying, applying, applying, applying, applying),
		delay:        upTo(rng, 4*time.Second),
		grace:        upTo(rng, 2*time.Second),
		emptyWorkDir: pick(rng, true, false),
		downtime:     upTo(rng, 4*time.Second),
	}
	if rng.IntN(4) == 0 {
		k.outage = pick(rng, before, during, after)
	}
	return k
}

func (k killPlan) String() string {
	text := fmt.Sprintf("SIGKILL %s after %s", k.delay, k.trigger)
	if k.signal == syscall.SIGTERM {
		text = fmt.Sprintf("SIGTERM %s after %s, grace %s", k.delay, k.trigger, k.grace)
	}
	if k.outage != never {
		text += ", outage " + string(k.outage)
	}
	if k.emptyWorkDir {
		text += ", work folder emptied"
	}
	return text
}

type killer struct {
	t        *testing.T
	cluster  *h.Cluster
	workload *workload
	stats    *stats

	// startedAt is when the current provider process was started.
	startedAt time.Time
}

func (k *killer) start(grace time.Duration) *controlplane.Provider {
	k.startedAt = time.Now()
	return k.cluster.StartProvider(k.t, controlplane.ProviderOptions{Args: []string{"--shutdown-grace=" + grace.String()}})
}

// startAndKill starts a provider and kills it as planned. It returns a description of the runs that the signal hit.
func (k *killer) startAndKill(plan killPlan) string {
	p := k.start(plan.grace)
	k.await(plan.trigger)
	time.Sleep(plan.delay)
	if plan.outage == before {
		k.stopAPIServer(plan.downtime)
		k.startAPIServer()
	}

	// No run can end while the API server is down, so the runs counted here are still active when the signal comes.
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
	k.awaitExit(p, plan)

	k.stats.signals[plan.signal]++
	k.stats.hitRun += min(runs, 1)
	k.stats.hitApply += min(applies, 1)
	return fmt.Sprintf("hit %d runs, %d of them applying", runs, applies)
}

func (k *killer) awaitExit(p *controlplane.Provider, plan killPlan) {
	select {
	case <-p.Done():
	case <-time.After(settleTime):
		k.t.Fatalf("the provider did not exit:\n%s", p.Tail())
	}
	if plan.signal == syscall.SIGTERM && p.ExitCode() > 0 {
		k.t.Errorf("the provider exited with %d after SIGTERM:\n%s", p.ExitCode(), p.Tail())
	}
	if plan.emptyWorkDir {
		k.stats.emptied++
		// The engines outlive a killed provider by a moment.
		h.Eventually(k.t, "an empty work folder", func() bool { return controlplane.RemoveAll(k.cluster.WorkDir) == nil })
	}
}

func (k *killer) stopAPIServer(downtime time.Duration) {
	k.stats.outages++
	k.cluster.StopAPIServer()
	time.Sleep(downtime)
}

func (k *killer) startAPIServer() { h.Must(k.t, k.cluster.StartAPIServer(k.t.Context())) }

func (k *killer) await(c trigger) {
	for deadline := time.Now().Add(triggerTimeout); c != started && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if runs, applies := k.active(); applies > 0 || runs > 0 && c == running {
			return
		}
	}
}

// active counts the current provider's runs, and how many of them are applying.
func (k *killer) active() (runs, applies int) {
	for _, name := range k.workload.names() {
		r, err := k.cluster.Store.Get(k.t.Context(), record.Key{Scope: record.ScopeNamespaced, Tenant: k.workload.namespace, Name: name})
		if err != nil || r.Lease == nil || r.Lease.Started.Before(k.startedAt) {
			continue
		}
		runs++
		if r.Lease.Applying {
			applies++
		}
	}
	return runs, applies
}
