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
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// exists reloads obj, and reports whether it still exists.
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
	n, cloud, repo := h.Shared(t).Tenant(t), newFakeCloud(t), origin.NewGit(t)
	nested := repo.Sibling("nested")
	nested.Commit(map[string]string{"main.tf": cloud.code(ledgerModule)})
	repo.Commit(map[string]string{"main.tf": `
variable "v" {}
module "nested" {
  source = "git::` + nested.URL() + `"
  v      = var.v
}`})
	n.SetSecret("input", map[string]string{"v": "input"})
	n.Workspace("db", h.Remote("git::"+repo.URL()), secretVar("v", "input"), n.Config("own", tokenConfig(n, "key", "/token")), h.WriteSecret("db"))
	n.Ready("db")

	// The failed plan empties the run's folder, and the Secrets are deleted first, so the destroy can use only what is in the store.
	repo.Close()
	n.Replan("db")
	for _, name := range []string{"input", "key"} {
		h.Must(t, n.Cluster.Client.Delete(t.Context(), &corev1.Secret{ObjectMeta: n.Meta(name)}))
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace}}
	h.Must(t, n.Cluster.Client.Delete(t.Context(), namespace))
	h.Eventually(t, "the namespace to go", func() bool { return !exists(t, n, namespace) })
	cloud.checkLedger("+input/token", "-input/token")
	noRecord(t, n, "db")
}

func TestAWorkspaceThatNeverAppliedGoes(t *testing.T) {
	t.Parallel()
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("held", cloud.inline(ledgerModule), manual)
	n.Workspace("blocked", cloud.inline(ledgerModule), secretVar("v", "absent"))
	n.Workspace("unconfigured", cloud.inline(ledgerModule), h.UseConfig(v1beta1.ProviderConfigKind, "absent"))
	n.Workspace("failed", h.Inline("this is no module"))
	for name, phase := range map[string]v1beta1.Phase{
		"held": v1beta1.PhaseAwaitingApproval, "blocked": v1beta1.PhaseBlocked, "unconfigured": v1beta1.PhaseBlocked, "failed": v1beta1.PhaseFailed,
	} {
		n.Phase(name, phase)
		suite.Destroy(n, name)
		noRecord(t, n, name)
	}
	cloud.checkLedger()
}

func TestAVanishedResourceOrAFailingDataSourceHoldsUpNoDeletion(t *testing.T) {
	t.Parallel()
	const (
		vanishing = `
resource "local_file" "f" {
  filename = "CLOUD_DIR/file"
  content  = "managed"
}`
		reading = `
data "local_file" "input" { filename = "CLOUD_DIR/input" }
resource "terraform_data" "reader" { input = data.local_file.input.content }`
	)
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
		cloud.write("input", "there")
		n.Workspace("vanished", cloud.inline(vanishing), nonDestructive, h.Engine(engine))
		n.Workspace("reader", cloud.inline(ledgerModule+reading), h.Engine(engine))
		n.Ready("vanished")
		n.Ready("reader")

		cloud.remove("file")
		cloud.remove("input")
		suite.Destroy(n, "vanished") // With nothing to destroy, there is nothing to approve.
		suite.Destroy(n, "reader")
		cloud.checkLedger("+a", "-a")
	})
}

func TestDestroyUsesThePresentCredentialsOfTheConfigThatApplied(t *testing.T) {
	t.Parallel()
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("db", cloud.inline(ledgerModule), n.Config("own", tokenConfig(n, "key", "/own-token")), nonDestructive)
	n.Ready("db")
	n.Edit("db", n.SharedConfig(tokenConfig(n, "shared", "/shared-token")), h.Var("v", "b"))
	pending(n, "db")

	n.Delete("db")
	id := pending(n, "db")
	n.SetSecret("key", map[string]string{"token": "/rotated-token"})
	n.Approve(id)
	n.Gone("db")
	cloud.checkLedger("+a/own-token", "-a/rotated-token")
}

func TestPreventDestroyBlocksUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	protected := strings.Replace(ledgerModule, "  triggers_replace", "  lifecycle { prevent_destroy = true }\n  triggers_replace", 1)
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) {
		n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
		n.Workspace("db", cloud.inline(protected), h.Engine(engine))
		n.Ready("db")
		n.Delete("db")
		n.Phase("db", v1beta1.PhaseBlocked, "terraform_data.thing", "Remove prevent_destroy")
		cloud.checkLedger("+a")

		n.Edit("db", cloud.inline(ledgerModule))
		n.Gone("db")
		cloud.checkLedger("+a", "-a")
	})
}

func TestWhatAFailedApplyMadeIsDestroyed(t *testing.T) {
	t.Parallel()
	const failing = `
resource "terraform_data" "failing" {
  depends_on = [terraform_data.thing]
  provisioner "local-exec" { command = "exit 1" }
}`
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("db", cloud.inline(ledgerModule+failing))
	n.Phase("db", v1beta1.PhaseFailed)
	suite.Destroy(n, "db")
	cloud.checkLedger("+a", "-a")
}

func TestDeletionAwaitsAnApply(t *testing.T) {
	t.Parallel()
	for name, orphan := range map[string]bool{"destroying": false, "orphaning": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
			n.Workspace("db", cloud.inline(heldModule))
			cloud.awaitHeld()
			if orphan {
				n.Edit("db", orphaning)
			}
			n.Delete("db")
			n.Phase("db", v1beta1.PhaseApplying)
			cloud.write("go", "")
			n.Gone("db")
			if !orphan {
				noRecord(t, n, "db")
				return
			}
			n.Workspace("db", cloud.inline(heldModule), manual)
			h.Equal(t, "resources", n.Ready("db").Status.AtProvider.ResourceCount, 2)
			cloud.checkLedger("+slow")
		})
	}
}

func TestOneExternalNameHasOneOwnerUntilItIsOrphaned(t *testing.T) {
	t.Parallel()
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("first", cloud.inline(ledgerModule), externalName("db"), orphaning)
	id := h.Output(n.Ready("first"), "id")

	for _, name := range []string{"leaving", "heir"} {
		n.Workspace(name, cloud.inline(ledgerModule), externalName("db"), manual, h.WriteSecret(name))
		ws := n.Phase(name, v1beta1.PhaseBlocked, "belongs to Workspace first")
		h.Equal(t, "outputs of another's state", len(ws.Status.AtProvider.Outputs), 0)
	}
	suite.Destroy(n, "leaving")

	// Under Manual, Ready proves that the plan was empty.
	suite.Destroy(n, "first")
	n.OutputIs("heir", "id", id)
	h.Equal(t, "the connection Secret", n.Secret("heir"), map[string]string{"id": id})
	cloud.checkLedger("+a")

	n.Edit("heir", approval(v1beta1.ApprovalAuto))
	suite.Destroy(n, "heir")
	cloud.checkLedger("+a", "-a")
	noRecord(t, n, "db")
}

func TestOnlyAConfigInUseCannotBeDeleted(t *testing.T) {
	t.Parallel()
	c, cloud := h.Shared(t), newFakeCloud(t)
	n, neighbour := c.Tenant(t), c.Tenant(t)
	n.Workspace("own", cloud.inline(ledgerModule), n.Config("default", v1beta1.ProviderConfigSpec{}))
	n.Ready("own")
	// No Workspace uses the neighbour's own config "default", although two use other configs of that name.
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

	suite.Destroy(n, "own")
	suite.Destroy(neighbour, "shared")
	cloud.checkLedger("+a", "-a")
	h.Eventually(t, "the configs to follow their users", func() bool { return !exists(t, n, own) && !exists(t, n, shared) })
}
