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

type figures struct {
	signals                 map[syscall.Signal]int
	outages, emptied        int
	hitRun, hitApply        int
	workspaces, edits       int
	approvals               int
	made                    int
	reported, unreported    int
	notStarted              int
	stuckSaying, stuckQuiet int
}

func TestNothingIsLostInSilence(t *testing.T) {
	began := time.Now()
	// The shortest lease keeps recovery quick. A live run that it interrupts on a busy
	// machine has to keep the same promises.
	c := h.New(t, h.Options{NoProvider: true, Args: []string{"--lease-duration=8s", "--max-concurrent-runs=4"}})
	n := c.Tenant(t)
	f := &figures{signals: map[syscall.Signal]int{}}
	book, seen := ledger(t.TempDir()), newWitness()
	team := newTeam(c.Client, n.Namespace, book, seen)

	ctx, cancel := context.WithCancel(t.Context())
	var background sync.WaitGroup
	stop := func() {
		cancel()
		background.Wait()
	}
	defer stop()
	seen.watch(ctx, &background, c.Client, n.Namespace)
	background.Go(func() { team.work(ctx) })

	k := &killer{t: t, cluster: c, team: team, figures: f}
	rng := rand.New(rand.NewPCG(*seed, 0))
	for i := range *kills {
		plan := drawKill(rng)
		t.Logf("%d/%d: %s; %s", i+1, *kills, plan, k.carryOut(plan))
	}
	k.start(time.Minute)

	h.Must(t, team.enter(ctx, resting))
	if f.await(t, n, "settle", settled) {
		checkSettled(t, n, team, book)
		h.Must(t, team.enter(ctx, leaving))
		if f.await(t, n, "go", func(*v1beta1.Workspace) bool { return false }) {
			heads := &corev1.SecretList{}
			h.Must(t, c.Client.List(ctx, heads, client.MatchingLabels{store.Label: "head"}))
			h.Equal(t, "records left in the store", len(heads.Items), 0)
		}
	}
	stop()
	h.Must(t, seen.catchUp(t.Context(), c.Client, n.Namespace))

	f.workspaces, f.edits, f.approvals = team.created, team.edits, team.approvals
	f.audit(t, book, seen, workspaces(t, n))
	f.print(time.Since(began))
}

func workspaces(t *testing.T, n *h.Tenant) []v1beta1.Workspace {
	list := &v1beta1.WorkspaceList{}
	h.Must(t, n.Cluster.Client.List(t.Context(), list, client.InNamespace(n.Namespace)))
	return list.Items
}

// await reports whether every Workspace is done or gone. It counts the others as stuck.
func (f *figures) await(t *testing.T, n *h.Tenant, what string, done func(*v1beta1.Workspace) bool) bool {
	for deadline := time.Now().Add(settleTime); ; time.Sleep(250 * time.Millisecond) {
		late, all := time.Now().After(deadline), true
		for _, ws := range workspaces(t, n) {
			if done(&ws) {
				continue
			}
			if all = false; !late {
				break
			}
			at := ws.Status.AtProvider
			t.Errorf("Workspace %s did not %s. It is %s: %q", ws.Name, what, at.Phase, at.Message)
			if at.Message == "" {
				f.stuckQuiet++
			} else {
				f.stuckSaying++
			}
		}
		if all || late {
			return all
		}
	}
}

// checkSettled shows that Ready is true: all that was asked for exists.
func checkSettled(t *testing.T, n *h.Tenant, team *team, book ledger) {
	objects, err := book.read()
	h.Must(t, err)
	alive := map[wish]bool{}
	for _, o := range objects {
		alive[o.wish] = alive[o.wish] || !o.destroyed
	}
	for _, ws := range workspaces(t, n) {
		wishes := team.wishes(ws.Name)
		h.Equal(t, "resourceCount of "+ws.Name, ws.Status.AtProvider.ResourceCount, len(wishes))
		for _, w := range wishes {
			if !alive[w] {
				t.Errorf("Workspace %s is Ready, but version %d of %s does not exist", ws.Name, w.version, w.address)
			}
		}
	}
}

// audit looks for a report of each object that was lost or made again.
func (f *figures) audit(t *testing.T, book ledger, seen *witness, stuck []v1beta1.Workspace) {
	objects, err := book.read()
	h.Must(t, err)
	if f.made = len(objects); f.made == 0 {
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
		switch seen.account(o) {
		case unreported:
			f.unreported++
			t.Errorf("%s of Workspace %s, made at %s, was not reported (destroyed: %t, made again: %t). All that was seen:\n%s",
				o.address, o.workspace, o.made.Format(time.StampMilli), o.destroyed, o.repeated, seen.history(o.workspace))
		case asNotStarted:
			f.notStarted++
			f.reported++
		case asMade:
			f.reported++
		}
	}
}

func (f *figures) print(took time.Duration) {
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
		{"Workspaces stuck with a message (must be 0)", f.stuckSaying},
		{"Workspaces stuck with no message (must be 0)", f.stuckQuiet},
	} {
		fmt.Fprintf(w, "%s\t%d\n", row.what, row.count)
	}
}
