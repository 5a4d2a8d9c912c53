package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/store"
	h "github.com/provideriac/provider-iac/test/harness"
)

// settleTime only keeps a stuck Workspace from hanging the test.
const settleTime = 5 * time.Minute

type stats struct {
	signals                               map[syscall.Signal]int
	outages, emptied                      int
	hitRun, hitApply                      int
	workspaces, edits                     int
	approvals                             int
	made                                  int
	reported, unreported                  int
	notStarted                            int
	stuckWithMessage, stuckWithoutMessage int
}

func TestNothingIsLostInSilence(t *testing.T) {
	began := time.Now()
	// The shortest allowed lease keeps recovery quick. On a busy machine it may expire under a healthy run, and the provider has to
	// report that interruption like any other.
	c := h.New(t, h.Options{NoProvider: true, Args: []string{"--lease-duration=8s", "--max-concurrent-runs=4"}})
	n := c.Tenant(t)
	f := &stats{signals: map[syscall.Signal]int{}}
	ledgerDir, observed := ledger(t.TempDir()), newObserver()
	load := newWorkload(c.Client, n.Namespace, ledgerDir, observed)

	ctx, cancel := context.WithCancel(t.Context())
	var background sync.WaitGroup
	stop := func() {
		cancel()
		background.Wait()
	}
	defer stop()
	observed.watch(ctx, &background, c.Client, n.Namespace)
	background.Go(func() { load.run(ctx) })

	k := &killer{t: t, cluster: c, workload: load, stats: f}
	rng := rand.New(rand.NewPCG(*seed, 0))
	for i := range *kills {
		plan := randomKillPlan(rng)
		t.Logf("%d/%d: %s; %s", i+1, *kills, plan, k.startAndKill(plan))
	}
	k.start(time.Minute)

	h.Must(t, load.enter(ctx, settling))
	if f.await(t, n, "settle", settled) {
		checkSettled(t, n, load, ledgerDir)
		h.Must(t, load.enter(ctx, deleting))
		if f.await(t, n, "go", func(*v1beta1.Workspace) bool { return false }) {
			heads := &corev1.SecretList{}
			h.Must(t, c.Client.List(ctx, heads, client.MatchingLabels{store.Label: "head"}))
			h.Equal(t, "records left in the store", len(heads.Items), 0)
		}
	}
	stop()
	h.Must(t, observed.catchUp(t.Context(), c.Client, n.Namespace))

	f.workspaces, f.edits, f.approvals = load.created, load.edits, load.approvals
	f.audit(t, ledgerDir, observed, workspaces(t, n))
	f.print(time.Since(began))
}

func workspaces(t *testing.T, n *h.Tenant) []v1beta1.Workspace {
	list := &v1beta1.WorkspaceList{}
	h.Must(t, n.Cluster.Client.List(t.Context(), list, client.InNamespace(n.Namespace)))
	return list.Items
}

// await waits until every Workspace is done or gone, and reports whether that happened in time. It counts the
// remaining Workspaces as stuck.
func (f *stats) await(t *testing.T, n *h.Tenant, what string, done func(*v1beta1.Workspace) bool) bool {
	for deadline := time.Now().Add(settleTime); ; time.Sleep(250 * time.Millisecond) {
		late, all := time.Now().After(deadline), true
		for _, ws := range workspaces(t, n) {
			if done(&ws) {
				continue
			}
			all = false
			if !late {
				break
			}
			at := ws.Status.AtProvider
			t.Errorf("Workspace %s did not %s. It is %s: %q", ws.Name, what, at.Phase, at.Message)
			if at.Message == "" {
				f.stuckWithoutMessage++
			} else {
				f.stuckWithMessage++
			}
		}
		if all || late {
			return all
		}
	}
}

// checkSettled checks that the Ready condition tells the truth: every desired resource exists.
func checkSettled(t *testing.T, n *h.Tenant, load *workload, ledgerDir ledger) {
	objects, err := ledgerDir.read()
	h.Must(t, err)
	alive := map[desiredResource]bool{}
	for _, o := range objects {
		alive[o.desiredResource] = alive[o.desiredResource] || !o.destroyed
	}
	for _, ws := range workspaces(t, n) {
		desired := load.desiredResources(ws.Name)
		h.Equal(t, "resourceCount of "+ws.Name, ws.Status.AtProvider.ResourceCount, len(desired))
		for _, w := range desired {
			if !alive[w] {
				t.Errorf("Workspace %s is Ready, but version %d of %s does not exist", ws.Name, w.version, w.address)
			}
		}
	}
}

// audit checks that the provider reported every object that was lost or created twice.
func (f *stats) audit(t *testing.T, ledgerDir ledger, observed *observer, stuck []v1beta1.Workspace) {
	objects, err := ledgerDir.read()
	h.Must(t, err)
	f.made = len(objects)
	if f.made == 0 {
		t.Error("nothing was made")
	}
	remaining := map[string]bool{}
	for _, ws := range stuck {
		remaining[ws.Name] = true
	}
	for _, o := range objects {
		if !o.repeated && (o.destroyed || remaining[o.workspace]) {
			continue
		}
		switch observed.findReport(o) {
		case unreported:
			f.unreported++
			t.Errorf("%s of Workspace %s, made at %s, was not reported (destroyed: %t, made again: %t). All that was seen:\n%s",
				o.address, o.workspace, o.made.Format(time.StampMilli), o.destroyed, o.repeated, observed.history(o.workspace))
		case asNotStarted:
			f.notStarted++
			f.reported++
		case asMade:
			f.reported++
		}
	}
}

func (f *stats) print(took time.Duration) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintf(w, "\nSeed %d, %s\n", *seed, took.Round(time.Second))
	for _, row := range []struct {
		what  string
		count int
	}{
		{"Kills with SIGTERM", f.signals[syscall.SIGTERM]},
		{"Kills with SIGKILL", f.signals[syscall.SIGKILL]},
		{"Kills that hit a run", f.hitRun},
		{"Kills that hit an apply or a destroy", f.hitApply},
		{"Work folders emptied", f.emptied},
		{"API server outages", f.outages},
		{"Workspaces created", f.workspaces},
		{"Edits", f.edits},
		{"Held plans approved", f.approvals},
		{"Resources made", f.made},
		{"Lost or made twice, and reported by address", f.reported},
		{"  of those, named only as not yet in the journal", f.notStarted},
		{"Lost or made twice, and NOT reported (must be 0)", f.unreported},
		{"Workspaces stuck with a message (must be 0)", f.stuckWithMessage},
		{"Workspaces stuck with no message (must be 0)", f.stuckWithoutMessage},
	} {
		fmt.Fprintf(w, "%s\t%d\n", row.what, row.count)
	}
}
