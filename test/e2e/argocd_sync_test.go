package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/controlplane"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

// argoManifests have values that would be dropped or reformatted if a controller updated the objects through their Go types.
const argoManifests = `
apiVersion: GROUP/v1beta1
kind: CONFIG_KIND
metadata: {name: NAME}
spec:
  credentials: []
  configuration: ""
  env: [{name: EMPTY, value: ""}]
  pluginCache: false
  runner:
    useProviderIdentity: false
    hostPaths: [{path: %q, writable: true}, {path: %q, writable: false}]
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: ProviderConfig
metadata: {name: own}
spec: {credentials: [], env: [], backendFile: ""}
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: ModulePolicy
metadata: {name: NAME}
spec:
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAME}, matchExpressions: []}
  modules: ["acme/**"]
  env: []
  allowTenantCode: false
---
apiVersion: GROUP/v1beta1
kind: Workspace
metadata:
  name: NAME
  labels: {crossplane.io/claim-namespace: NAME}
spec:
  providerConfigRef: CONFIG_REF
  writeConnectionSecretToRef: SECRET_REF
  forProvider:
    source: Inline
    module: %q
    entrypoint: ""
    files: {}
    planArgs: []
    dependsOn: []
    requireExistingState: false
    approvalPolicy: NonDestructive
    timeout: 10m
    applyWindows: [{start: "* * * * *", duration: 90m, timeZone: ""}]
    env: [{name: EMPTY, value: ""}]
    vars: [{key: text, value: ""}]
    varmap:
      settings: {"off": false, zero: 0, half: 0.5, account: 123456789012, text: "", list: [], map: {}, html: "<é&>", nested: [{}, []]}
`

const argoRequests = `
apiVersion: iac.m.crossplane.io/v1beta1
kind: WorkspaceAction
metadata: {name: export}
spec: {workspaceRef: {name: NAME}, type: ExportState, secretName: state}
---
apiVersion: iac.m.crossplane.io/v1beta1
kind: Approval
metadata: {name: stale}
spec: {planID: p000000000000}
`

const argoSyncedModule = `
variable "text" {}
variable "settings" {}
resource "local_file" "f" {
  filename = %q
  content  = "managed${var.text}"
}
output "settings" { value = var.settings }
`

// sync applies manifests with Argo CD's tracking labels and annotations, and returns the objects as it sent them.
func (a *argoApp) sync(manifests string, flags ...string) (objects []*unstructured.Unstructured) {
	a.t.Helper()
	var input strings.Builder
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		obj := &unstructured.Unstructured{}
		h.Must(a.t, yaml.Unmarshal([]byte(document), obj))
		if a.group == argoClusterGroup && obj.GetKind() == "WorkspaceAction" {
			obj.SetNamespace(controlplane.Namespace) // Only administrators may export a cluster-scoped Workspace's state.
			obj.SetName(a.Namespace)
			h.Must(a.t, unstructured.SetNestedField(obj.Object, a.Namespace, "spec", "secretName"))
		} else if namespaced, _ := a.Cluster.Client.IsObjectNamespaced(obj); namespaced {
			obj.SetNamespace(a.Namespace)
		}
		meta.AddLabels(obj, texts{"app.kubernetes.io/instance": "shop", "argocd.argoproj.io/instance": "shop"})
		meta.AddAnnotations(obj, texts{"argocd.argoproj.io/tracking-id": "shop:" + obj.GetName(), "argocd.argoproj.io/sync-wave": "1"})
		data, err := obj.MarshalJSON()
		h.Must(a.t, err)
		input.Write(data)
		objects = append(objects, obj)
	}
	a.run(input.String(), "kubectl", append([]string{"apply", "--field-manager=argocd-controller", "-f", "-"}, flags...)...)
	return objects
}

// inSync fails the test unless the live objects have every field from Git, and their specs have never been changed.
func (a *argoApp) inSync(objects []*unstructured.Unstructured) {
	a.t.Helper()
	for _, want := range objects {
		got := want.DeepCopy()
		h.Must(a.t, a.Cluster.Client.Get(a.t.Context(), client.ObjectKeyFromObject(want), got))
		generation := int64(1)
		if got.GetDeletionTimestamp() != nil {
			generation++
		}
		if !isSubset(want.Object, got.Object) || got.GetGeneration() != generation {
			a.t.Errorf("%s is OutOfSync at generation %d.\nGit:  %v\nlive: %v", want.GetKind(), got.GetGeneration(), want.Object["spec"], got.Object["spec"])
		}
	}
}

func TestArgoCDSyncsAndPrunes(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"--server-side=false", "--server-side=true"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			inBothArgoGroups(t, func(t *testing.T, a *argoApp) {
				dir := t.TempDir()
				file := filepath.Join(dir, "file")
				objects := a.sync(fmt.Sprintf(a.expand(argoManifests), dir, t.TempDir(), fmt.Sprintf(argoSyncedModule, file)), mode)
				a.await(v1beta1.PhaseReady, "")
				objects = append(objects, a.sync(a.expand(argoRequests), mode)...)
				a.childrenAreUntracked(objects[len(objects)-2])

				writeFile(t, file, "tampered")
				a.click("pause")
				a.await(v1beta1.PhasePending, "Paused")
				a.click("resume")
				a.click("replan")
				h.Eventually(t, "the repair", func() bool { return suite.Content(file) == "managed" })
				a.await(v1beta1.PhaseReady, "")

				h.Must(t, a.Cluster.Client.Delete(t.Context(), a.live(), client.PropagationPolicy(metav1.DeletePropagationForeground)))
				ws := a.await(v1beta1.PhaseAwaitingApproval, "1 to destroy")
				a.inSync(objects)
				a.destroyPlanIsReadable(ws)
				h.Equal(t, "the file before the approval", suite.Content(file), "managed")
				a.approve(ws)
				h.Eventually(t, "the Workspace and its Runs to go", func() bool { return a.live() == nil && len(a.Runs(a.Namespace)) == 0 })
				h.Equal(t, "the file", suite.Content(file), "")
			})
		})
	}
}

// childrenAreUntracked checks that no object made by the provider inherits Argo CD's tracking labels or annotations, because Argo CD
// would prune such an object.
func (a *argoApp) childrenAreUntracked(export *unstructured.Unstructured) {
	a.t.Helper()
	connection, exported, usage := &corev1.Secret{}, &corev1.Secret{}, argoObject(a.group, v1beta1.ProviderConfigUsageKind)
	exportKey := client.ObjectKey{Namespace: export.GetNamespace(), Name: argoField(export, "spec", "secretName")}
	h.Eventually(a.t, "the Workspace's children", func() bool {
		return a.Read("out", connection) && a.Read(string(a.live().GetUID()), usage) && len(a.Runs(a.Namespace)) > 0 &&
			a.Cluster.Client.Get(a.t.Context(), exportKey, exported) == nil
	})
	h.Equal(a.t, "built-in health of the usage", builtInHealth(usage), argoHealthy)
	children := []client.Object{connection, exported, usage}
	for _, r := range a.Runs(a.Namespace) {
		children = append(children, &r)
	}
	for _, child := range children {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(child.GetLabels())), maps.Keys(child.GetAnnotations()))
		suite.Lacks(a.t, fmt.Sprintf("%T %s", child, child.GetName()), strings.Join(keys, " "), "app.kubernetes.io/instance", "argocd.argoproj.io/", "last-applied-configuration")
	}
}

// destroyPlanIsReadable checks that the Run of a destroy plan survives foreground deletion. It first waits for proof that the
// garbage collector has run.
func (a *argoApp) destroyPlanIsReadable(ws *unstructured.Unstructured) {
	a.t.Helper()
	name, r := argoStatus(a.t, ws).AtProvider.LastRun, &v1beta1.Run{}
	h.Eventually(a.t, "the destroy plan's Run", func() bool { return a.Read(name, r) && r.Status.Diff != "" })
	witness := &corev1.ConfigMap{ObjectMeta: a.Meta("witness")}
	witness.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "absent", UID: "absent"}}
	a.Create(witness)
	h.Eventually(a.t, "the garbage collector", func() bool { return !a.Read(witness.Name, witness) })

	if !a.Read(name, r) {
		a.t.Fatalf("Run %s was collected while its plan waits for approval", name)
	}
	h.Equal(a.t, "the Run's type", r.Spec.Type, v1beta1.RunDestroyPlan)
	h.Contains(a.t, r.Status.Diff, "local_file.f")
}
