//go:build e2e

package pods

import (
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

// answeredModule makes equal ConfigMaps and their dependents, and then keeps the apply running with
// no call in flight. The API server chooses the names, so a create that is repeated leaves a second object.
const answeredModule = `
variable "host" {}
variable "ca" {}
variable "token" {}
variable "namespace" {}
provider "kubernetes" {
  host                   = var.host
  cluster_ca_certificate = var.ca
  token                  = var.token
}
resource "kubernetes_config_map_v1" "equal" {
  count = 3
  metadata {
    namespace     = var.namespace
    generate_name = "made-"
  }
}
resource "kubernetes_config_map_v1" "child" {
  count = 3
  metadata {
    namespace     = var.namespace
    generate_name = "made-"
  }
  data = { parent = kubernetes_config_map_v1.equal[count.index].id }
  provisioner "local-exec" { command = "echo +child | TELL" }
}
resource "kubernetes_config_map_v1" "last" {
  depends_on = [kubernetes_config_map_v1.child]
  metadata {
    namespace     = var.namespace
    generate_name = "made-"
  }
}
resource "terraform_data" "held" {
  depends_on = [kubernetes_config_map_v1.last]
  provisioner "local-exec" { command = "echo +held | HOLD" }
}`

// The pod's disk goes with the pod, so the state can get the answered creates only from what the pod had sent.
func testRunnerKilledAfterAnswers(t *testing.T, first *h.Tenant) {
	h.OnBothEngines(t, func(t *testing.T, engine v1beta1.EngineName) { checkNoAnswerIsLost(t, first.Cluster.Tenant(t), engine) })
}

func checkNoAnswerIsLost(t *testing.T, n *h.Tenant, engine v1beta1.EngineName) {
	t.Helper()
	cloud := newFakeCloud(t)
	n.Workspace("db", append(mayMakeConfigMaps(t, n), cloud.inline(answeredModule), h.Engine(engine), jobConfig(t, n, ""))...)
	cloud.await(4)
	made := madeConfigMaps(t, n)
	h.Equal(t, "objects before the kill", len(made), 7)

	h.Must(t, n.Cluster.Node.Kill(t.Context(), runnerPod(t, n)))
	h.Eventually(t, "a Run to report the kill", func() bool {
		return slices.ContainsFunc(n.Runs("db"), func(r v1beta1.Run) bool { return strings.Contains(r.Status.Message, "status 137") })
	})
	cloud.open()

	h.Equal(t, "resources", n.Ready("db").Status.AtProvider.ResourceCount, 8)
	h.Equal(t, "objects and their parents", madeConfigMaps(t, n), made)
	// Only the provisioner that was cut short has run again.
	cloud.checkLedger("+child", "+child", "+child", "+held", "+held")

	suite.Destroy(n, "db")
	h.Equal(t, "objects after the destroy", slices.Collect(maps.Keys(madeConfigMaps(t, n))), nil)
}

// mayMakeConfigMaps returns the variables with which answeredModule works in the tenant's namespace.
func mayMakeConfigMaps(t *testing.T, n *h.Tenant) []h.Edit {
	t.Helper()
	const name = "maker"
	n.Create(&corev1.ServiceAccount{ObjectMeta: n.Meta(name)})
	n.Create(&rbacv1.Role{ObjectMeta: n.Meta(name), Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"*"}}}})
	n.Create(&rbacv1.RoleBinding{
		ObjectMeta: n.Meta(name), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: name}},
	})
	kubeconfig, err := n.Cluster.KubeconfigOf(t.Context(), n.Namespace, name)
	h.Must(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	h.Must(t, err)
	return []h.Edit{h.Var("host", config.Host), h.Var("ca", string(config.CAData)), h.Var("token", config.BearerToken), h.Var("namespace", n.Namespace)}
}

// madeConfigMaps maps the name of each ConfigMap that answeredModule has made to its parent, if it has one.
func madeConfigMaps(t *testing.T, n *h.Tenant) map[string]string {
	t.Helper()
	list, parents := &corev1.ConfigMapList{}, map[string]string{}
	h.Must(t, n.Cluster.Client.List(t.Context(), list, client.InNamespace(n.Namespace)))
	for i := range list.Items {
		if m := &list.Items[i]; m.GenerateName == "made-" {
			parents[m.Name] = m.Data["parent"]
		}
	}
	return parents
}
