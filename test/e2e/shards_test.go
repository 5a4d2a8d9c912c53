package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

// The shards of the test's two providers. East lets each tenant have one run.
const unsharded, east = "", "east"

func inShard(name string) h.Edit {
	return func(ws *v1beta1.Workspace) {
		meta.RemoveLabels(ws, v1beta1.LabelShard)
		if name != unsharded {
			meta.AddLabels(ws, texts{v1beta1.LabelShard: name})
		}
	}
}

// An applyLog records the working folder of each apply, which shows which shard ran the apply.
type applyLog struct{ path, command string }

func newApplyLog(t *testing.T) applyLog {
	path := filepath.Join(t.TempDir(), "applies")
	return applyLog{path: path, command: "pwd | " + h.Appender(t, path)}
}

// module sets a module whose resource is replaced whenever the variable "text" changes.
func (l applyLog) module(more string) h.Edit {
	return h.Inline(fmt.Sprintf(`
variable "text" { default = "one" }
resource "terraform_data" "d" {
  triggers_replace = var.text
  provisioner "local-exec" { command = %q }
  %s
}
output "says" { value = terraform_data.d.triggers_replace }
`, l.command, more))
}

func (l applyLog) shards() []string {
	var shards []string
	for line := range strings.Lines(suite.Content(l.path)) {
		shard := unsharded
		if strings.Contains(line, "/"+east+"/") {
			shard = east
		}
		shards = append(shards, shard)
	}
	return shards
}

func TestShards(t *testing.T) {
	t.Parallel()
	c := h.New(t, h.Options{Args: []string{"--max-concurrent-runs=4"}})
	role := &rbacv1.Role{}
	h.Must(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: controlplane.Namespace, Name: "provider-iac"}, role))
	role.Rules = append(role.Rules, rbacv1.PolicyRule{
		APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"}, ResourceNames: []string{"provider-iac-" + east}, Verbs: []string{"get", "update"},
	})
	h.Must(t, c.Client.Update(t.Context(), role))
	c.StartProvider(t, controlplane.ProviderOptions{
		WorkDir: filepath.Join(filepath.Dir(c.WorkDir), east), Args: []string{"--shard=" + east, "--max-runs-per-tenant=1"},
	})

	for name, test := range map[string]func(*testing.T, *h.Cluster){
		"each has its own leader and Workspaces": testEachShardServesItsOwn,
		"a move in the middle of an apply":       testMovingBetweenShards,
		"a tenant's limit holds up nobody else":  testTheLimitOfATenant,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

func testEachShardServesItsOwn(t *testing.T, c *h.Cluster) {
	n, network, db := c.Tenant(t), newApplyLog(t), newApplyLog(t)
	n.Workspace("stray", h.Inline(suite.Says("one")), inShard("west"))
	n.Workspace("db", db.module(""), inShard(east), withVars(v1beta1.Var{Key: "text", OutputRef: keyRef("network", "says")}))
	n.Phase("db", v1beta1.PhasePending, "Waiting for Workspace network")
	n.Workspace("network", network.module(""))
	n.OutputIs("db", "says", "one")
	n.Edit("network", h.Var("text", "two"))
	n.OutputIs("db", "says", "two")
	h.Equal(t, "the applies of network", network.shards(), []string{unsharded, unsharded})
	h.Equal(t, "the applies of db", db.shards(), []string{east, east})

	leaders := map[string]bool{}
	for _, name := range []string{"provider-iac", "provider-iac-" + east} {
		lease := &coordinationv1.Lease{}
		h.Must(t, c.Client.Get(t.Context(), client.ObjectKey{Namespace: controlplane.Namespace, Name: name}, lease))
		leaders[*lease.Spec.HolderIdentity] = true
	}
	h.Equal(t, "leaders", len(leaders), 2)
	stray := n.Get("stray")
	h.Equal(t, "the finalizers in a shard with no provider", stray.Finalizers, nil)
	h.Equal(t, "the conditions there", stray.Status.Conditions, nil)

	n.Delete("network")
	n.Phase("network", v1beta1.PhasePending, "db")
	suite.Destroy(n, "db")
	n.Gone("network")
}

func testMovingBetweenShards(t *testing.T, c *h.Cluster) {
	const waits = "Waiting for the run on"
	n, log, g := c.Tenant(t), newApplyLog(t), newGate(t)
	n.Workspace("db", log.module(g.provisioner()))
	g.await()

	n.Edit("db", inShard(east))
	n.Phase("db", v1beta1.PhaseApplying, waits)
	n.Edit("db", inShard(unsharded))
	n.Until("db", "the first shard to know its run again", func(ws *v1beta1.Workspace) bool {
		at := ws.Status.AtProvider
		return at.Phase == v1beta1.PhaseApplying && !strings.Contains(at.Message, waits)
	})
	n.Edit("db", inShard(east))
	n.Phase("db", v1beta1.PhaseApplying, waits)

	g.open()
	n.OutputIs("db", "says", "one")
	staysApplied(t, n, "db")
	h.Equal(t, "the applies", log.shards(), []string{unsharded})
	n.Edit("db", h.Var("text", "two"))
	n.OutputIs("db", "says", "two")
	h.Equal(t, "the applies after an edit", log.shards(), []string{unsharded, east})
}

func testTheLimitOfATenant(t *testing.T, c *h.Cluster) {
	busy, other, g := c.Tenant(t), c.Tenant(t), newGate(t)
	busy.Workspace("first", newApplyLog(t).module(g.provisioner()), inShard(east))
	g.await()
	busy.Workspace("second", h.Inline(suite.Says("one")), inShard(east))
	busy.Phase("second", v1beta1.PhasePending, "queued")

	other.Workspace("later", h.Inline(suite.Says("one")), inShard(east))
	applied(t, other, "later")
	h.Equal(t, "runs beyond the limit", busy.Record("second").Runs, 0)
	g.open()
	applied(t, busy, "second")
}
