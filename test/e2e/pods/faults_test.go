//go:build e2e

package pods

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

// midApply holds an apply open in a shard's Job, and returns that shard's pod.
func midApply(t *testing.T, n *h.Tenant, shard string) (*fakeCloud, *corev1.Pod) {
	t.Helper()
	cloud := newFakeCloud(t)
	n.Workspace("db", cloud.inline(heldModule), jobConfig(t, n, ""), func(ws *v1beta1.Workspace) { ws.Labels = map[string]string{v1beta1.LabelShard: shard} })
	cloud.await(2)
	return cloud, providerPod(t, n, "provider-iac-"+shard)
}

func appliedOnce(t *testing.T, n *h.Tenant, cloud *fakeCloud) {
	t.Helper()
	h.Equal(t, "resources", n.Ready("db").Status.AtProvider.ResourceCount, 3)
	cloud.checkLedger("+first", "+held", "+last")
	h.Equal(t, "applies", n.Record("db").Epoch, 1)
	h.Equal(t, "the Run", applies(t, n, "db")[0].Status.Result, v1beta1.RunSucceeded)
}

// The old provider pod exits without waiting for the apply, and the new pod records the result.
func testProviderDeleted(t *testing.T, n *h.Tenant) {
	cloud, provider := midApply(t, n, "deleted")
	h.Must(t, n.Cluster.Client.Delete(t.Context(), provider))
	awaitGone(t, n, provider)
	cloud.open()
	appliedOnce(t, n, cloud)
}

// The apply continues while there is no leader, and the Job's pod keeps the state until a provider collects it.
func testProviderKilled(t *testing.T, n *h.Tenant) {
	cloud, provider := midApply(t, n, "killed")
	h.Must(t, n.Cluster.Node.Kill(t.Context(), provider))
	cloud.open()
	appliedOnce(t, n, cloud)
	h.Eventually(t, "the restart to show", func() bool {
		return providerPod(t, n, "provider-iac-killed").Status.ContainerStatuses[0].RestartCount == 1
	})
}

func testRunnerDeleted(t *testing.T, n *h.Tenant) {
	checkRunnerDrains(t, n, func(pod *corev1.Pod) error { return n.Cluster.Client.Delete(t.Context(), pod) })
}

func testRunnerEvicted(t *testing.T, n *h.Tenant) {
	checkRunnerDrains(t, n, func(pod *corev1.Pod) error {
		return n.Cluster.Client.SubResource("eviction").Create(t.Context(), pod, &policyv1.Eviction{})
	})
}

func checkRunnerDrains(t *testing.T, n *h.Tenant, stop func(*corev1.Pod) error) {
	t.Helper()
	cloud := newFakeCloud(t)
	n.Workspace("db", cloud.inline(heldModule), jobConfig(t, n, ""))
	cloud.await(2)
	pod := runnerPod(t, n)
	h.Must(t, stop(pod))
	h.Eventually(t, "the pod to get SIGTERM", func() bool { return strings.Contains(n.Cluster.Node.Logs(pod.Namespace, pod.Name), "Told to stop") })
	cloud.open()
	appliedOnce(t, n, cloud)
	awaitGone(t, n, pod)
}

// Kubernetes must not restart the run. The provider applies again only after someone approves a plan that names
// what the state lacks.
func testRunnerKilled(t *testing.T, n *h.Tenant) {
	cloud := newFakeCloud(t)
	n.Workspace("db", cloud.inline(heldModule), jobConfig(t, n, ""))
	cloud.await(2)
	awaitMessage(n, "1 of 3 changes made")
	h.Must(t, n.Cluster.Node.Kill(t.Context(), runnerPod(t, n)))
	h.Contains(t, applies(t, n, "db")[0].Status.Message, "status 137", "terraform_data.held")
	n.Replan("db")
	n.Phase("db", v1beta1.PhaseAwaitingApproval, "terraform_data.first")
	cloud.checkLedger("+first", "+held")
}

// The kernel ends the whole pod, or under cgroups v1 only its largest process.
func testOutOfMemory(t *testing.T, n *h.Tenant) {
	other := n.Cluster.Tenant(t)
	n.Workspace("db", h.Inline(commandModule("tail /dev/zero")), jobConfig(t, n, "podTemplate: {resources: {limits: {memory: 300Mi}}}"))
	other.Workspace("db", h.Inline(smallModule), jobConfig(t, other, "podTemplate: {resources: {limits: {memory: 12Mi}}}"))
	for _, tenant := range []*h.Tenant{n, other} {
		h.Contains(t, tenant.Phase("db", v1beta1.PhaseFailed).Status.AtProvider.Message, "ran out of memory", "resources.limits.memory")
		tenant.Edit("db", h.Annotate("crossplane.io/paused", "true"))
	}
}

func testUnschedulable(t *testing.T, n *h.Tenant) {
	n.Workspace("db", h.Inline(smallModule), jobConfig(t, n, "podTemplate: {nodeSelector: {pool: absent}}"))
	awaitMessage(n, "cannot be scheduled", "didn't match Pod's node affinity/selector")
	jobConfig(t, n, "")
	n.Ready("db")
}

func testOverQuota(t *testing.T, n *h.Tenant) {
	quota := &corev1.ResourceQuota{ObjectMeta: n.Meta("none"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}}}
	n.Create(quota)
	h.Eventually(t, "the quota to count", func() bool { return n.Read("none", quota) && quota.Status.Used != nil })
	n.Workspace("db", h.Inline(smallModule), jobConfig(t, n, ""))
	awaitMessage(n, "exceeded quota: none")
	h.Must(t, n.Cluster.Client.Delete(t.Context(), quota))
	n.Ready("db")
}

func testCannotPull(t *testing.T, n *h.Tenant) {
	image := origin.NewHTTP(t).Host() + "/absent:1"
	n.Workspace("db", h.Inline(smallModule), jobConfig(t, n, "podTemplate: {image: '"+image+"'}"))
	awaitMessage(n, "cannot pull the image", image)
	suite.Destroy(n, "db")
}

const destroyedModule = `
resource "terraform_data" "d" {
  provisioner "local-exec" { command = "echo made | TELL" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo destroyed | TELL"
  }
}`

func deleteNamespace(t *testing.T, n *h.Tenant) *corev1.Namespace {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace}}
	h.Must(t, n.Cluster.Client.Delete(t.Context(), namespace))
	return namespace
}

func testTerminatingNamespace(t *testing.T, n *h.Tenant) {
	cloud := newFakeCloud(t)
	n.Workspace("db", cloud.inline(destroyedModule), jobConfig(t, n, "podTemplate: {resources: {limits: {memory: 1Gi}}}"))
	n.Ready("db")
	awaitGone(t, n, deleteNamespace(t, n))
	cloud.checkLedger("made", "destroyed")
}

// The test follows the advice in the Blocked message.
func testTerminatingNamespaceBlocked(t *testing.T, n *h.Tenant) {
	cloud := newFakeCloud(t)
	create := func() {
		n.Create(&corev1.ServiceAccount{ObjectMeta: n.Meta("deployer")})
		n.Workspace("db", cloud.inline(destroyedModule), jobConfig(t, n, "serviceAccountName: deployer"))
		n.Ready("db")
	}
	create()
	namespace := deleteNamespace(t, n)
	n.Phase("db", v1beta1.PhaseBlocked, "is being deleted", "managementPolicies", "make the namespace and the Workspace again")
	n.Edit("db", h.Policies("Observe", "Create", "Update"))
	awaitGone(t, n, namespace)
	cloud.checkLedger("made")

	n.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace, Labels: namespace.Labels}})
	create()
	suite.Destroy(n, "db")
	cloud.checkLedger("made", "destroyed")
}
