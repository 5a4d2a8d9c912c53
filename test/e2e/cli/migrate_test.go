package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

func TestMigrateAClaimsWorkspaceFromProviderTerraform(t *testing.T) {
	t.Parallel()
	n := harness.Shared(t).Tenant(t)
	r, u := oldOperator{t, n}, admin(t, n)
	_, id := r.apply("terraform", "orders", map[string]string{"main.tf": oldModule, "config.tf": r.secretBackend("pc", r.byKubeconfig())})
	r.create(`{apiVersion: tf.upbound.io/v1beta1, kind: ProviderConfig, metadata: {name: default}, spec: {configuration: %q}}`, r.secretBackend("pc", "in_cluster_config = true"))
	old := r.create(`{apiVersion: tf.upbound.io/v1beta1, kind: Workspace,
		metadata: {name: db-%[1]s, finalizers: [%[2]s], labels: {crossplane.io/claim-namespace: %[1]s}, annotations: {crossplane.io/external-name: orders}},
		spec: {deletionPolicy: Delete, managementPolicies: ["*"], writeConnectionSecretToRef: {namespace: %[1]s, name: db},
		  forProvider: {source: Inline, module: %[3]q, vars: [{key: size, value: "3"}]}}}`, n.Namespace, oldFinalizer, oldModule)
	r.ownedSecret("db", resource.SecretTypeConnection, old)
	state, untouched := r.version("tfstate-orders-pc"), old.GetResourceVersion()

	notes := u.ok("migrate", "workspaces.tf.upbound.io", "-n", n.Namespace, "--dry-run=server").stderr
	harness.Contains(t, u.fails("migrate", "workspaces.tf.upbound.io", "-A", "--create"), "Stop it first", printedCommands(notes)[0])
	r.reread(old)
	harness.Equal(t, "the old object's version", old.GetResourceVersion(), untouched)

	r.retire(u, notes, old, map[string]any{"deletionPolicy": "Orphan", "managementPolicies": []any{"Observe"}}, func() bool { return meta.IsPaused(old) })
	r.handedOver("db", r.adopted(client.ObjectKey{Name: old.GetName()}, v1beta1.EngineTerraform, id), id)
	harness.Equal(t, "the old state's version", r.version("tfstate-orders-pc"), state)
}

// Under a shared config, the Terraform workspace's name must not get the tenant as a prefix.
func TestMigrateManifestsOfProviderOpenTofuWhoseStateStays(t *testing.T) {
	t.Parallel()
	n := harness.Shared(t).Tenant(t)
	r, repo := oldOperator{t, n}, origin.NewGit(t)
	repo.Commit(map[string]string{"db/main.tf": oldModule})
	_, id := r.apply("tofu", "db", map[string]string{"main.tf": oldModule, "config.tf": r.secretBackend("pc", r.byKubeconfig())})
	kubeconfig, err := os.ReadFile(n.Cluster.Kubeconfig())
	harness.Must(t, err)
	n.SetSecret("cluster", map[string]string{"kubeconfig": string(kubeconfig)})
	n.SetConfigMap("db", map[string]string{"settings.json": "size = 3"})
	manifests := fmt.Sprintf(`apiVersion: opentofu.m.upbound.io/v1beta1
kind: ClusterProviderConfig
metadata: {name: default}
spec:
  credentials: [{filename: kubeconfig, source: Secret, secretRef: {namespace: %s, name: cluster, key: kubeconfig}}]
  configuration: %q
---
apiVersion: opentofu.m.upbound.io/v1beta1
kind: Workspace
metadata: {name: db}
spec:
  forProvider:
    source: Remote
    module: git::%s
    entrypoint: db
    varFiles: [{source: ConfigMapKey, configMapKeyRef: {name: db, key: settings.json}}]
`, n.Namespace, r.secretBackend("pc", `config_path = "kubeconfig"`), repo.URL())
	file := filepath.Join(t.TempDir(), "données old.yaml")
	harness.Must(t, os.WriteFile(file, []byte("\ufeff"+strings.ReplaceAll(manifests, "\n", "\r\n")), 0o600))

	converted := offline(t).ok("migrate", "-f", file, "-n", n.Namespace)
	harness.Equal(t, "the result for a plain file", offline(t).typing(manifests).ok("migrate", "-f", "-", "-n", n.Namespace).all(), converted.all())
	harness.Must(t, n.Apply(converted.stdout))
	harness.Equal(t, "the approval policy", n.Phase("db", v1beta1.PhasePending, "Paused").Spec.ForProvider.ApprovalPolicy, v1beta1.ApprovalManual)
	member(t, n).ok("resume", "db", "--wait")
	ws := r.adopted(client.ObjectKey{Namespace: n.Namespace, Name: "db"}, v1beta1.EngineOpenTofu, id)
	harness.Equal(t, "versions in the built-in store", len(ws.GetStatus().AtProvider.StateVersions), 0)
}

func TestMigrateFromTofuControllerWithATenantsRights(t *testing.T) {
	t.Parallel()
	n := harness.Shared(t).Tenant(t)
	r, u := oldOperator{t, n}, member(t, n, operatorRights("infra.contrib.fluxcd.io")...)
	// The provider's address in the state tells the engine.
	module := oldModule + `resource "null_resource" "marker" {}`
	_, id := r.apply("tofu", "default", map[string]string{"main.tf": module, "backend_override.tf": r.secretBackend("db", r.byKubeconfig())})
	origin.NewFlux(t, n.Cluster.Config()).Source(t, "GitRepository", n.Namespace, "repo").Apply(`{url: "https://git.example.com/infra.git", ref: {branch: main}}`).
		Publish("main@sha1:"+strings.Repeat("a", 40), map[string]string{"envs/db/main.tf": module, "prod.tfvars": "size = 3"})
	old := r.create(`{apiVersion: infra.contrib.fluxcd.io/v1alpha2, kind: Terraform, metadata: {namespace: %s, name: db, finalizers: [finalizers.tf.contrib.fluxcd.io]},
		spec: {interval: 1h, approvePlan: auto, destroyResourcesOnDeletion: true, sourceRef: {kind: GitRepository, name: repo}, path: ./envs/db,
		  vars: [{name: size, value: 1}, {name: undeclared, value: x}], tfVarsFiles: [prod.tfvars], writeOutputsToSecret: {name: db}}}`, n.Namespace)
	r.ownedSecret("db", corev1.SecretTypeOpaque, old)
	state := r.version("tfstate-default-db")

	r.retire(u, u.ok("migrate", "terraform/db").stderr, old, map[string]any{"destroyResourcesOnDeletion": false, "writeOutputsToSecret": nil},
		func() bool { return old.Object["spec"].(map[string]any)["suspend"] == true })
	r.handedOver("db", r.adopted(client.ObjectKeyFromObject(old), v1beta1.EngineOpenTofu, id), id)
	harness.Equal(t, "the old state's version", r.version("tfstate-default-db"), state)
}

func TestMigrateFromKubeTFReconcilerWithAStateOnItsDisk(t *testing.T) {
	t.Parallel()
	n := harness.Shared(t).Tenant(t)
	r, u, repo := oldOperator{t, n}, member(t, n, operatorRights("tf-reconcile.lego.com")...), origin.NewGit(t)
	repo.Commit(map[string]string{"main.tf": oldModule})
	dir, id := r.apply("terraform", "default", map[string]string{
		"main.tf": fmt.Sprintf("terraform {\n  backend \"local\" {}\n}\nmodule \"my-db\" {\n  source = %q\n  size = 3\n}\n", "git::"+repo.URL()),
	})
	state := filepath.Join(dir, "terraform.tfstate")
	old := r.create(`{apiVersion: tf-reconcile.lego.com/v1alpha1, kind: Workspace, metadata: {namespace: %s, name: db},
		spec: {terraformVersion: %q, autoApply: true, destroy: auto, backend: {type: local}, providerSpecs: [], module: {name: my-db, source: %q, inputs: {size: 3}}}}`,
		n.Namespace, writtenBy(t, state), "git::"+repo.URL())

	const name = "workspace.tf-reconcile.lego.com/db"
	harness.Contains(t, u.fails("migrate", name, "--create"), "only on the old pod's disk", "--state FILE")
	harness.Contains(t, u.fails("migrate", name, "--create", "--state", state), "Stop it first, and then fetch the state again")
	r.retire(u, u.ok("migrate", name, "--state", state).stderr, old, map[string]any{"destroy": "skip", "autoApply": false}, nil)
	r.adopted(client.ObjectKeyFromObject(old), v1beta1.EngineTerraform, id)
	harness.Contains(t, u.ok("state", "list", "db").stdout, "module.my-db.terraform_data.db")
}

func TestAMigrationThatFailsLeavesNothing(t *testing.T) {
	t.Parallel()
	n := harness.Shared(t).Stranger(t)
	r, u := oldOperator{t, n}, member(t, n, operatorRights("opentofu.m.upbound.io")...)
	module := oldModule + `resource "null_resource" "marker" {}`
	r.create(`{apiVersion: opentofu.m.upbound.io/v1beta1, kind: ProviderConfig, metadata: {namespace: %s, name: own}, spec: {configuration: %q}}`,
		n.Namespace, r.secretBackend("pc", "in_cluster_config = true"))
	old := r.create(`{apiVersion: opentofu.m.upbound.io/v1beta1, kind: Workspace, metadata: {namespace: %s, name: db, annotations: {crossplane.io/paused: "true"}},
		spec: {providerConfigRef: {kind: ProviderConfig, name: own}, forProvider: {source: Inline, module: %q, varmap: {size: 3}}}}`, n.Namespace, module)
	create := []string{"migrate", "workspace.opentofu.m.upbound.io/db", "--create"}
	refused := func(parts ...string) {
		t.Helper()
		harness.Contains(t, u.fails(create...), parts...)
		harness.Equal(t, "a Workspace is left", n.Read("db", &v1beta1.Workspace{}), false)
	}
	refused("Secret "+n.Namespace+"/tfstate-db-pc", "does not exist")

	_, id := r.apply("tofu", "db", map[string]string{"main.tf": module, "config.tf": r.secretBackend("pc", r.byKubeconfig())})
	lease := &coordinationv1.Lease{}
	n.Read("lock-tfstate-db-pc", lease)
	lease.Spec.HolderIdentity = new("an-apply")
	harness.Must(t, n.Cluster.Client.Update(t.Context(), lease))
	refused("locked by an-apply")
	harness.Must(t, n.Cluster.Client.Delete(t.Context(), lease))

	config := &v1beta1.ProviderConfig{ObjectMeta: n.Meta("provider-opentofu-own")}
	n.Create(config)
	refused("provider-opentofu-own exists")
	harness.Must(t, n.Cluster.Client.Delete(t.Context(), config))
	harness.Eventually(t, "the config to go", func() bool { return !n.Read(config.Name, config) })

	refused("only under a grant", "allowTenantCode")

	// With a grant that lacks the module's provider, it gets as far as the state.
	policy := &v1beta1.ModulePolicy{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace}, Spec: v1beta1.ModulePolicySpec{
		NamespaceSelector: metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: n.Namespace}}, AllowTenantCode: true, Providers: []string{},
	}}
	n.Create(policy)
	harness.Eventually(t, "the grant", func() bool { return u.run("can-i", "--inline", "--own-config").code == 0 })
	refused("cannot copy its state", "hashicorp/null")
	if _, err := n.Cluster.Store.Get(t.Context(), n.Key("db")); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("the store has a record: %v", err)
	}
	harness.Equal(t, "a config is left", n.Read(config.Name, config), false)
	secrets, actions := &corev1.SecretList{}, &v1beta1.WorkspaceActionList{}
	harness.Must(t, n.Cluster.Client.List(t.Context(), secrets, client.InNamespace(n.Namespace), client.MatchingFields{"type": "Opaque"}))
	harness.Must(t, n.Cluster.Client.List(t.Context(), actions, client.InNamespace(n.Namespace)))
	for _, secret := range secrets.Items {
		harness.Contains(t, secret.Name, "tfstate-")
	}
	harness.Equal(t, "actions", len(actions.Items), 0)

	// The next try works, also for manifests that have been applied.
	harness.Must(t, n.Cluster.Client.Patch(t.Context(), policy, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"providers": null}}`))))
	harness.Eventually(t, "the provider to see the grant", func() bool {
		harness.Must(t, n.Cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(policy), policy))
		return policy.Status.GetCondition(xpv2.TypeReady).ObservedGeneration == policy.Generation
	})
	harness.Must(t, n.Apply(u.ok(create[:2]...).stdout))
	harness.Contains(t, u.ok(create...).stdout, "workspace.iac.m.crossplane.io/db unchanged")
	u.ok("resume", "db", "--wait")
	r.adopted(client.ObjectKeyFromObject(old), v1beta1.EngineOpenTofu, id)
	harness.Contains(t, u.ok(create...).stdout, "has its state already")
}

// writtenBy returns the version of the engine that wrote a state.
func writtenBy(t *testing.T, file string) string {
	t.Helper()
	state, err := os.ReadFile(file)
	harness.Must(t, err)
	_, rest, _ := strings.Cut(string(state), `"terraform_version": "`)
	version, _, _ := strings.Cut(rest, `"`)
	return version
}
