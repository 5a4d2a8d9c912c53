package e2e

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

const (
	argoNamespacedGroup = "iac.m.crossplane.io"
	argoClusterGroup    = "iac.crossplane.io"
)

// An argoApp is what one Argo CD Application manages: a Workspace of either API group and a shared config, both
// named after the tenant.
type argoApp struct {
	*h.Tenant

	t      *testing.T
	group  string
	config argoConfig
	home   string
}

func newArgoApp(t *testing.T, group string) *argoApp {
	return &argoApp{Tenant: h.Shared(t).Tenant(t), t: t, group: group, config: readArgoConfig(t, argoPatch), home: t.TempDir()}
}

func inBothArgoGroups(t *testing.T, test func(*testing.T, *argoApp)) {
	t.Helper()
	for _, group := range []string{argoNamespacedGroup, argoClusterGroup} {
		t.Run(group, func(t *testing.T) {
			t.Parallel()
			test(t, newArgoApp(t, group))
		})
	}
}

// expand fills in a manifest's placeholders.
func (a *argoApp) expand(manifests string) string {
	configKind, configRef, secretRef := "ClusterProviderConfig", "{kind: ClusterProviderConfig, name: NAME}", "{name: out}"
	if a.group == argoClusterGroup {
		configKind, configRef, secretRef = "ProviderConfig", "{name: NAME}", "{name: out, namespace: NAME}"
	}
	manifests = strings.NewReplacer("GROUP", a.group, "CONFIG_KIND", configKind, "CONFIG_REF", configRef, "SECRET_REF", secretRef).Replace(manifests)
	return strings.ReplaceAll(manifests, "NAME", a.Namespace)
}

// run runs one of the tools against the cluster, and returns what it prints.
func (a *argoApp) run(input, tool string, args ...string) string {
	a.t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(a.t.Context(), tools.Bin(a.t, tool), args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = repoRoot, strings.NewReader(input), &stderr
	cmd.Env = []string{"KUBECONFIG=" + a.Cluster.Kubeconfig(), "HOME=" + a.home}
	out, err := cmd.Output()
	if err != nil {
		a.t.Fatalf("%s %s: %v\n%s", tool, args, err, &stderr)
	}
	return string(out)
}

func argoObject(group, kind string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1beta1", "kind": kind}}
}

// live returns the Workspace, or nil once it is gone.
func (a *argoApp) live() *unstructured.Unstructured {
	a.t.Helper()
	if obj := argoObject(a.group, v1beta1.WorkspaceKind); a.Read(a.Namespace, obj) {
		return obj
	}
	return nil
}

func argoStatus(t *testing.T, ws *unstructured.Unstructured) *v1beta1.WorkspaceStatus {
	t.Helper()
	fields, _ := ws.Object["status"].(map[string]any)
	status := &v1beta1.WorkspaceStatus{}
	h.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, status))
	return status
}

func argoField(obj *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(obj.Object, path...)
	return value
}

// await waits until the Workspace's current spec is in a phase with a message that contains part, and returns the Workspace.
func (a *argoApp) await(phase v1beta1.Phase, part string) (ws *unstructured.Unstructured) {
	a.t.Helper()
	h.Eventually(a.t, string(phase)+" "+part, func() bool {
		ws = a.live()
		if ws == nil {
			a.t.Fatalf("the Workspace went before it was %s", phase)
		}
		status := argoStatus(a.t, ws)
		at, current := status.AtProvider, status.ObservedGeneration == ws.GetGeneration()
		if current && at.Phase == v1beta1.PhaseFailed && phase != v1beta1.PhaseFailed {
			a.t.Fatalf("the Workspace failed: %s", at.Message)
		}
		return current && at.Phase == phase && strings.Contains(at.Message, part)
	})
	return ws
}

func (a *argoApp) approve(ws *unstructured.Unstructured) {
	a.t.Helper()
	a.Approve(argoStatus(a.t, ws).AtProvider.Plan.ID)
}

// click runs an action, and sends the difference as a merge patch, as Argo CD does.
func (a *argoApp) click(action string) {
	a.t.Helper()
	before := a.live()
	after := a.config.act(a.t, action, before)
	h.Must(a.t, a.Cluster.Client.Patch(a.t.Context(), after, client.MergeFrom(before)))
	h.Equal(a.t, "the spec after "+action, after.Object["spec"], before.Object["spec"])
}

// history starts collecting every version of the tenant's objects of one kind, and returns a function that lists the versions so
// far. A cluster-scoped object belongs to the tenant if it is named after the tenant's namespace.
func (a *argoApp) history(group, kind string) func() []*unstructured.Unstructured {
	a.t.Helper()
	list := &unstructured.UnstructuredList{Object: argoObject(group, kind+"List").Object}
	var mine client.ListOption = client.MatchingFields{"metadata.name": a.Namespace}
	if namespaced, _ := a.Cluster.Client.IsObjectNamespaced(argoObject(group, kind)); namespaced {
		mine = client.InNamespace(a.Namespace)
	}
	h.Must(a.t, a.Cluster.Client.List(a.t.Context(), list, mine))
	// The API server ends a watch that falls behind.
	watcher, err := watchtools.NewRetryWatcherWithContext(a.t.Context(), list.GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			return a.Cluster.Client.Watch(ctx, list, mine, &client.ListOptions{Raw: &from})
		},
	})
	h.Must(a.t, err)

	var mu sync.Mutex
	var versions []*unstructured.Unstructured
	go func() {
		for event := range watcher.ResultChan() {
			if obj, ok := event.Object.(*unstructured.Unstructured); ok {
				mu.Lock()
				versions = append(versions, obj)
				mu.Unlock()
			}
		}
	}()
	return func() []*unstructured.Unstructured {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(versions)
	}
}
