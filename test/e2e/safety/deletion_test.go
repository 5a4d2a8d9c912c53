package safety

import (
	"errors"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/providerconfig"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/store"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// exists reads an object again.
func exists(t *testing.T, n *h.Tenant, obj client.Object) bool {
	t.Helper()
	err := n.Cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)
	h.Must(t, client.IgnoreNotFound(err))
	return !kerrors.IsNotFound(err)
}

func noRecord(t *testing.T, n *h.Tenant, name string) {
	t.Helper()
	if _, err := n.Cluster.Store.Get(t.Context(), n.Key(name)); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the record of %s is still there: %v", name, err)
	}
}

func TestDestroySurvivesTheLossOfNamespaceSecretsAndRepository(t *testing.T) {
	t.Parallel()
	n, w, repo := h.Shared(t).Tenant(t), newWorld(t), origin.NewGit(t)
	nested := repo.Sibling("nested")
	nested.Commit(map[string]string{"main.tf": w.code(ledgerModule)})
	repo.Commit(map[string]string{"main.tf": `
variable "v" {}
module "nested" {
  source = "git::` + nested.URL() + `"
  v      = var.v
}`})
	n.SetSecret("input", map[string]string{"v": "input"})
	n.Workspace("db", h.Remote("git::"+repo.URL()), secretVar("v", "input"), n.Config("own", tokenConfig(n, "key", "/token")), h.WriteSecret("db"))
	n.Ready("db")

	// The Secrets go first, and a failed plan leaves nothing in the run's folder to use.
	repo.Close()
	n.Replan("db")
	for _, name := range []string{"input", "key"} {
		h.Must(t, n.Cluster.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: n.Meta(name)}))
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace}}
	h.Must(t, n.Cluster.Client.Delete(t.Context(), namespace))
	h.Eventually(t, "the namespace to go", func() bool { return !exists(t, n, namespace) })
	w.saw("+input/token", "-input/token")
	noRecord(t, n, "db")
}

func TestAWorkspaceThatNeverAppliedGoes(t *testing.T) {
	t.Parallel()
	n, w := h.Shared(t).Tenant(t), newWorld(t)
	n.Workspace("held", w.inline(ledgerModule), manual)
	n.Workspace("blocked", w.inline(ledgerModule), secretVar("v", "absent"))
	n.Workspace("unconfigured", w.inline(ledgerModule), h.UseConfig(v1beta1.ProviderConfigKind, "absent"))
	n.Workspace("failed", h.Inline("this is no module"))
	for name, phase := range map[string]v1beta1.Phase{
		"held": v1beta1.PhaseAwaitingApproval, "blocked": v1beta1.PhaseBlocked, "unconfigured": v1beta1.PhaseBlocked, "failed": v1beta1.PhaseFailed,
	} {
		n.Phase(name, phase)
		destroy(n, name)
		noRecord(t, n, name)
	}
	w.saw()
}

func TestAVanishedResourceOrAFailingDataSourceHoldsUpNoDeletion(t *testing.T) {
	t.Parallel()
	const (
		vanishing = `
resource "local_file" "f" {
  filename = "WORLD/file"
  content  = "managed"
}`
		reading = `
data "local_file" "input" { filename = "WORLD/input" }
resource "terraform_data" "reader" { input = data.local_file.input.content }`
	)
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n, w := h.Shared(t).Tenant(t), newWorld(t)
		w.write("input", "there")
		n.Workspace("vanished", w.inline(vanishing), nonDestructive, h.Engine(engine))
		n.Workspace("reader", w.inline(ledgerModule+reading), h.Engine(engine))
		n.Ready("vanished")
		n.Ready("reader")

		w.remove("file")
		w.remove("input")
		destroy(n, "vanished") // With nothing to destroy, there is nothing to approve.
		destroy(n, "reader")
		w.saw("+a", "-a")
	})
}

func TestDestroyUsesThePresentCredentialsOfTheConfigThatApplied(t *testing.T) {
	t.Parallel()
	n, w := h.Shared(t).Tenant(t), newWorld(t)
	n.Workspace("db", w.inline(ledgerModule), n.Config("own", tokenConfig(n, "key", "/own-token")), nonDestructive)
	n.Ready("db")
	n.Edit("db", n.SharedConfig(tokenConfig(n, "shared", "/shared-token")), h.Var("v", "b"))
	pending(n, "db")

	n.Delete("db")
	id := pending(n, "db")
	n.SetSecret("key", map[string]string{"token": "/rotated-token"})
	n.Approve(id)
	n.Gone("db")
	w.saw("+a/own-token", "-a/rotated-token")
}

func TestPreventDestroyBlocksUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	protected := strings.Replace(ledgerModule, "  triggers_replace", "  lifecycle { prevent_destroy = true }\n  triggers_replace", 1)
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n, w := h.Shared(t).Tenant(t), newWorld(t)
		n.Workspace("db", w.inline(protected), h.Engine(engine))
		n.Ready("db")
		n.Delete("db")
		n.Phase("db", v1beta1.PhaseBlocked, "terraform_data.thing", "Remove prevent_destroy")
		w.saw("+a")

		n.Edit("db", w.inline(ledgerModule))
		n.Gone("db")
		w.saw("+a", "-a")
	})
}

func TestWhatAFailedApplyMadeIsDestroyed(t *testing.T) {
	t.Parallel()
	const failing = `
resource "terraform_data" "failing" {
  depends_on = [terraform_data.thing]
  provisioner "local-exec" { command = "exit 1" }
}`
	n, w := h.Shared(t).Tenant(t), newWorld(t)
	n.Workspace("db", w.inline(ledgerModule+failing))
	n.Phase("db", v1beta1.PhaseFailed)
	destroy(n, "db")
	w.saw("+a", "-a")
}

func TestDeletionAwaitsAnApply(t *testing.T) {
	t.Parallel()
	for name, orphan := range map[string]bool{"destroying": false, "orphaning": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, w := h.Shared(t).Tenant(t), newWorld(t)
			n.Workspace("db", w.inline(heldModule))
			w.awaitHeld()
			if orphan {
				n.Edit("db", orphaning)
			}
			n.Delete("db")
			n.Phase("db", v1beta1.PhaseApplying)
			w.write("go", "")
			n.Gone("db")
			if !orphan {
				noRecord(t, n, "db")
				return
			}
			n.Workspace("db", w.inline(heldModule), manual)
			h.Equal(t, "resources", n.Ready("db").Status.AtProvider.ResourceCount, 2)
			w.saw("+slow")
		})
	}
}

func TestOneExternalNameHasOneOwnerUntilItIsOrphaned(t *testing.T) {
	t.Parallel()
	n, w := h.Shared(t).Tenant(t), newWorld(t)
	n.Workspace("first", w.inline(ledgerModule), externalName("db"), orphaning)
	id := h.Output(n.Ready("first"), "id")

	for _, name := range []string{"leaving", "heir"} {
		n.Workspace(name, w.inline(ledgerModule), externalName("db"), manual, h.WriteSecret(name))
		ws := n.Phase(name, v1beta1.PhaseBlocked, "belongs to Workspace first")
		h.Equal(t, "outputs of another's state", len(ws.Status.AtProvider.Outputs), 0)
	}
	destroy(n, "leaving")

	// Under Manual, Ready proves that the plan was empty.
	destroy(n, "first")
	n.OutputIs("heir", "id", id)
	h.Equal(t, "the connection Secret", n.Secret("heir"), map[string]string{"id": id})
	w.saw("+a")

	n.Edit("heir", approval(v1beta1.ApprovalAuto))
	destroy(n, "heir")
	w.saw("+a", "-a")
	noRecord(t, n, "db")
}

func TestOnlyAConfigInUseCannotBeDeleted(t *testing.T) {
	t.Parallel()
	c, w := h.Shared(t), newWorld(t)
	n, neighbour := c.Tenant(t), c.Tenant(t)
	n.Workspace("own", w.inline(ledgerModule), n.Config("default", v1beta1.ProviderConfigSpec{}))
	n.Ready("own")
	// Neither that Workspace nor one with the shared default uses the neighbour's.
	neighbour.Config("default", v1beta1.ProviderConfigSpec{})
	neighbour.Workspace("other", h.Inline("# Nothing."), manual)
	neighbour.Workspace("shared", h.Inline("# Nothing."), neighbour.SharedConfig(v1beta1.ProviderConfigSpec{}))
	neighbour.Ready("other")
	neighbour.Ready("shared")

	own := &v1beta1.ProviderConfig{ObjectMeta: n.Meta("default")}
	unused := &v1beta1.ProviderConfig{ObjectMeta: neighbour.Meta("default")}
	shared := &v1beta1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: neighbour.Namespace}}
	for _, config := range []client.Object{own, unused, shared} {
		h.Eventually(t, "a finalizer", func() bool { return exists(t, n, config) && len(config.GetFinalizers()) > 0 })
		h.Must(t, c.Client.Delete(t.Context(), config))
	}
	h.Eventually(t, "the unused config to go", func() bool { return !exists(t, n, unused) })
	h.Eventually(t, "the others to say that they are in use", func() bool {
		return exists(t, n, own) && own.GetCondition(providerconfig.TypeTerminating).Status == corev1.ConditionTrue &&
			exists(t, n, shared) && shared.GetCondition(providerconfig.TypeTerminating).Status == corev1.ConditionTrue
	})

	destroy(n, "own")
	destroy(neighbour, "shared")
	w.saw("+a", "-a")
	h.Eventually(t, "the configs to follow their users", func() bool { return !exists(t, n, own) && !exists(t, n, shared) })
}
