package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/test/chaos/ledger"
	"github.com/provideriac/provider-iac/test/controlplane"
	h "github.com/provideriac/provider-iac/test/harness"
)

// A trigger is the event that starts a kill's delay.
type trigger string

const (
	started  trigger = "the start"
	changing trigger = "a change begins"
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

// randomKillPlan plans the nth kill. Most are hard and hit an apply. SIGTERM and outages take longer,
// so they come at fixed intervals, which also puts one of each into the shortest test.
func randomKillPlan(rng *rand.Rand, n int) killPlan {
	k := killPlan{
		signal:       syscall.SIGKILL,
		trigger:      changing,
		delay:        upTo(rng, 500*time.Millisecond),
		grace:        upTo(rng, 500*time.Millisecond),
		emptyWorkDir: pick(rng, true, false, false),
		downtime:     upTo(rng, 4*time.Second),
	}
	if rng.IntN(10) == 0 {
		k.trigger, k.delay = started, upTo(rng, 4*time.Second)
	}
	if n%11 == 2 {
		k.signal = syscall.SIGTERM
	}
	if n%25 == 4 {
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

	// crashes are by the name of their Workspace.
	crashes map[string][]crash
}

func (k *killer) start(grace time.Duration) *controlplane.Provider {
	k.startedAt = time.Now()
	return k.cluster.StartProvider(k.t, controlplane.ProviderOptions{Args: []string{"--shutdown-grace=" + grace.String()}})
}

// startAndKill starts a provider and kills it as planned. It returns how many applies crashed.
func (k *killer) startAndKill(plan killPlan) int {
	p := k.start(plan.grace)
	k.await(plan.trigger)
	time.Sleep(plan.delay)
	if plan.outage == before {
		k.stopAPIServer(plan.downtime)
		k.startAPIServer()
	}

	if plan.outage == during {
		k.stopAPIServer(plan.downtime / 2)
	}
	killed := time.Now()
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

	// The process is known to be gone, so the next one need not wait for the leader's lease to run out.
	// The leases of runs are left alone. While they run out, later kills hit other Workspaces.
	leader := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: controlplane.Namespace, Name: "provider-iac"}}
	h.Must(k.t, client.IgnoreNotFound(k.cluster.Client.Delete(k.t.Context(), leader)))

	crashed := k.noteCrashes(crash{killed: killed, ended: time.Now(), outage: plan.outage != never})
	k.stats.signals[plan.signal]++
	if plan.signal == syscall.SIGKILL && crashed > 0 {
		k.stats.hitApply++
	}
	return crashed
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
	for deadline := time.Now().Add(triggerTimeout); c == changing && time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		if slices.ContainsFunc(k.workload.names(), k.hasBegunChange) {
			return
		}
	}
}

// hasBegunChange reports whether the current provider has begun a change for a Workspace.
func (k *killer) hasBegunChange(workspace string) bool {
	file, err := os.Stat(k.workload.cloud.path(workspace))
	if err != nil || file.IsDir() || file.ModTime().Before(k.startedAt) {
		return false
	}
	return slices.ContainsFunc(k.workload.cloud.read(k.t, workspace), func(e ledger.Entry) bool { return isChange(e) && e.Time.After(k.startedAt) })
}

// noteCrashes notes the applies that the last provider left with a lease, and returns their number.
func (k *killer) noteCrashes(c crash) (crashed int) {
	for _, name := range k.workload.names() {
		r, err := k.cluster.Store.Get(k.t.Context(), record.Key{Scope: record.ScopeNamespaced, Tenant: k.workload.namespace, Name: name})
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		h.Must(k.t, err)
		if r.Lease != nil && r.Lease.Applying && r.Lease.Started.After(k.startedAt) {
			c.started = r.Lease.Started
			k.crashes[name] = append(k.crashes[name], c)
			crashed++
		}
	}
	return crashed
}
