package harness

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/record"
)

// A Tenant is a namespace that belongs to one test.
type Tenant struct {
	Cluster   *Cluster
	Namespace string

	t testing.TB
}

// Tenant makes a namespace. If the test fails, the status of its Workspaces is logged.
func (c *Cluster) Tenant(t testing.TB) *Tenant {
	t.Helper()
	return c.tenant(t, map[string]string{})
}

const labelStranger = "stranger"

// Stranger makes a namespace to which no ModulePolicy grants anything.
func (c *Cluster) Stranger(t testing.TB) *Tenant {
	t.Helper()
	return c.tenant(t, map[string]string{labelStranger: "true"})
}

func (c *Cluster) tenant(t testing.TB, labels map[string]string) *Tenant {
	t.Helper()
	if c.Node != nil {
		labels[labelPodSecurity] = "restricted"
	}
	n := &Tenant{Cluster: c, Namespace: c.nextNamespace(), t: t}
	Must(t, c.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace, Labels: labels}}))
	t.Cleanup(n.finish)
	return n
}

// finish logs the Workspaces of a failed test. It also pauses every Workspace that is left, so that
// they take no CPU from other tests.
func (n *Tenant) finish() {
	ctx, list := context.Background(), &v1beta1.WorkspaceList{}
	_ = n.Cluster.Client.List(ctx, list, client.InNamespace(n.Namespace))
	for i := range list.Items {
		ws := &list.Items[i]
		if n.t.Failed() {
			status, _ := yaml.Marshal(ws.Status)
			n.t.Logf("Workspace %s/%s:\n%s", n.Namespace, ws.Name, status)
		}
		before := client.MergeFrom(ws.DeepCopy())
		Annotate("crossplane.io/paused", "true")(ws)
		_ = n.Cluster.Client.Patch(ctx, ws, before)
	}
	if n.t.Failed() {
		lines := slices.DeleteFunc(strings.Split(n.Cluster.Log(), "\n"), func(line string) bool {
			return n.Cluster == shared && !strings.Contains(line, `"`+n.Namespace+`"`)
		})
		n.t.Logf("the provider's log:\n%s", strings.Join(lines[max(0, len(lines)-30):], "\n"))
	}
}

// Meta names an object in the namespace.
func (n *Tenant) Meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: n.Namespace, Name: name}
}

// Create creates an object.
func (n *Tenant) Create(obj client.Object) {
	n.t.Helper()
	Must(n.t, n.Cluster.Client.Create(n.t.Context(), obj))
}

// Read reads an object of the namespace, and reports whether it exists.
func (n *Tenant) Read(name string, into client.Object) bool {
	n.t.Helper()
	err := n.Cluster.Client.Get(n.t.Context(), client.ObjectKey{Namespace: n.Namespace, Name: name}, into)
	Must(n.t, client.IgnoreNotFound(err))
	return err == nil
}

// Apply applies YAML documents strictly, in the tenant's namespace unless they name another.
func (n *Tenant) Apply(manifests string) error {
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		obj := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), obj); err != nil {
			return err
		}
		if namespaced, _ := n.Cluster.Client.IsObjectNamespaced(obj); namespaced && obj.GetNamespace() == "" {
			obj.SetNamespace(n.Namespace)
		}
		if err := n.Cluster.Client.Apply(n.t.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("test")); err != nil {
			return err
		}
	}
	return nil
}

// SetSecret creates or replaces a Secret.
func (n *Tenant) SetSecret(name string, data map[string]string) {
	n.t.Helper()
	n.set(&corev1.Secret{ObjectMeta: n.Meta(name), StringData: data})
}

// SetConfigMap creates or replaces a ConfigMap.
func (n *Tenant) SetConfigMap(name string, data map[string]string) {
	n.t.Helper()
	n.set(&corev1.ConfigMap{ObjectMeta: n.Meta(name), Data: data})
}

func (n *Tenant) set(obj client.Object) {
	n.t.Helper()
	if n.Cluster.Client.Update(n.t.Context(), obj) != nil {
		n.Create(obj)
	}
}

// Secret returns a Secret's data, or nil if it does not exist.
func (n *Tenant) Secret(name string) map[string]string {
	n.t.Helper()
	secret := &corev1.Secret{}
	if !n.Read(name, secret) {
		return nil
	}
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data
}

// Config creates a ProviderConfig, and returns the edit that uses it.
func (n *Tenant) Config(name string, spec v1beta1.ProviderConfigSpec) Edit {
	n.t.Helper()
	spec.Runner = n.Cluster.adaptRunner(spec.Runner)
	n.Create(&v1beta1.ProviderConfig{ObjectMeta: n.Meta(name), Spec: spec})
	return UseConfig(v1beta1.ProviderConfigKind, name)
}

// SharedConfig creates a ClusterProviderConfig that is named after the namespace,
// and returns the edit that uses it. Unless spec has hostPaths, its runs can write
// in any test's TempDir, as the runs of the default config can.
func (n *Tenant) SharedConfig(spec v1beta1.ProviderConfigSpec) Edit {
	n.t.Helper()
	spec.Runner = cmp.Or(spec.Runner.DeepCopy(), &v1beta1.Runner{})
	if spec.Runner.HostPaths == nil {
		spec.Runner.HostPaths = hostPaths
	}
	spec.Runner = n.Cluster.adaptRunner(spec.Runner)
	n.Create(&v1beta1.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace}, Spec: spec})
	return UseConfig(v1beta1.ClusterProviderConfigKind, n.Namespace)
}

// Key returns the store's key for an external name.
func (n *Tenant) Key(externalName string) record.Key {
	return record.Key{Scope: record.ScopeNamespaced, Tenant: n.Namespace, Name: externalName}
}

// Record returns the store's record for an external name.
func (n *Tenant) Record(externalName string) *record.Record {
	n.t.Helper()
	r, err := n.Cluster.Store.Get(n.t.Context(), n.Key(externalName))
	Must(n.t, err)
	return r
}

// Runs returns a Workspace's Runs, oldest first.
func (n *Tenant) Runs(workspace string) []v1beta1.Run {
	n.t.Helper()
	list := &v1beta1.RunList{}
	Must(n.t, n.Cluster.Client.List(n.t.Context(), list, client.InNamespace(n.Namespace), client.MatchingLabels{v1beta1.LabelWorkspace: workspace}))
	slices.SortFunc(list.Items, func(a, b v1beta1.Run) int { return a.Spec.Number - b.Spec.Number })
	return list.Items
}

// Events returns a Workspace's events as lines of "reason: message".
func (n *Tenant) Events(workspace string) string {
	n.t.Helper()
	list := &corev1.EventList{}
	Must(n.t, n.Cluster.Client.List(n.t.Context(), list, client.InNamespace(n.Namespace), client.MatchingFields{"involvedObject.name": workspace}))
	var lines strings.Builder
	for _, e := range list.Items {
		lines.WriteString(e.Reason + ": " + e.Message + "\n")
	}
	return lines.String()
}

// Approve creates an Approval that is named after its plan.
func (n *Tenant) Approve(planID string) {
	n.t.Helper()
	n.Create(&v1beta1.Approval{ObjectMeta: n.Meta(planID), Spec: v1beta1.ApprovalSpec{PlanID: planID}})
}

// Act creates an action on a Workspace, and waits for its result.
func (n *Tenant) Act(workspace string, spec v1beta1.WorkspaceActionSpec) v1beta1.WorkspaceActionStatus {
	n.t.Helper()
	spec.WorkspaceRef.Name = workspace
	a := &v1beta1.WorkspaceAction{ObjectMeta: metav1.ObjectMeta{Namespace: n.Namespace, GenerateName: workspace + "-"}, Spec: spec}
	n.Create(a)
	Eventually(n.t, "the result of "+string(spec.Type), func() bool {
		return n.Read(a.Name, a) && a.Status.Result != "" && a.Status.Result != v1beta1.ActionPending
	})
	return a.Status
}
