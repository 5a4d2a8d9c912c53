package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/tools"
)

// oldModule has a resource that is replaced unless a migration keeps its state, its variable and its
// workspace.
const oldModule = `
variable "size" { type = number }
resource "terraform_data" "db" { triggers_replace = [terraform.workspace, var.size] }
output "id" { value = terraform_data.db.id }
`

const oldFinalizer = "finalizer.managedresource.crossplane.io"

// An oldOperator stands in for another operator: its kinds, its objects, and the states that its engine
// makes.
type oldOperator struct {
	t *testing.T
	n *harness.Tenant
}

// operatorRights let a member retire an old object of the namespace.
func operatorRights(group string) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		{APIGroups: []string{group}, Resources: []string{"*"}, Verbs: []string{"*"}},
		{APIGroups: []string{"coordination.k8s.io"}, Resources: []string{"leases"}, Verbs: []string{"get"}},
	}
}

// create installs an object's kind, with any fields allowed, and creates it.
func (r oldOperator) create(format string, args ...any) *unstructured.Unstructured {
	r.t.Helper()
	obj := &unstructured.Unstructured{}
	harness.Must(r.t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), obj))
	kind, where := obj.GroupVersionKind(), scope.Of(obj.GetNamespace())
	harness.Must(r.t, r.n.Apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
		spec: {group: %[2]s, scope: %[3]s, names: {kind: %[4]s, plural: %[1]s},
		  versions: [{name: %[5]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		strings.ToLower(kind.Kind)+"s", kind.Group, where, kind.Kind, kind.Version)))
	harness.Eventually(r.t, kind.Kind+" to be served", func() bool { return r.n.Cluster.Client.Create(r.t.Context(), obj) == nil })
	return obj
}

// secretBackend is the kubernetes backend in the tenant's namespace, with one more setting.
func (r oldOperator) secretBackend(suffix, access string) string {
	return fmt.Sprintf("terraform {\n  backend \"kubernetes\" {\n    secret_suffix = %q\n    namespace = %q\n    %s\n  }\n}\n", suffix, r.n.Namespace, access)
}

// byKubeconfig is how an engine outside the cluster reaches it.
func (r oldOperator) byKubeconfig() string {
	return fmt.Sprintf("config_path = %q", r.n.Cluster.Kubeconfig())
}

// apply runs an engine as the old operator would, and returns its folder and the id of the resource.
func (r oldOperator) apply(engine, workspace string, files map[string]string) (dir, id string) {
	r.t.Helper()
	dir = r.t.TempDir()
	for name, text := range files {
		harness.Must(r.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	var out []byte
	for _, args := range [][]string{{"init"}, {"workspace", "select", "-or-create", workspace}, {"apply", "-auto-approve"}} {
		cmd := exec.CommandContext(r.t.Context(), tools.Bin(r.t, engine), args...)
		cmd.Dir = dir
		cmd.Env = []string{"PATH=" + tools.Path(r.t), "HOME=" + dir, "TF_CLI_CONFIG_FILE=" + tools.CLIConfig(r.t), "CHECKPOINT_DISABLE=1", "TF_CLI_ARGS_apply=-no-color", "TF_VAR_size=3"}
		var err error
		if out, err = cmd.CombinedOutput(); err != nil {
			r.t.Fatalf("%s %s: %v\n%s", engine, args[0], err, out)
		}
	}
	return dir, string(regexp.MustCompile(`\[id=([0-9a-f-]{36})\]`).FindSubmatch(out)[1])
}

// ownedSecret creates the Secret of an old object's outputs.
func (r oldOperator) ownedSecret(name string, secretType corev1.SecretType, owner *unstructured.Unstructured) {
	secret := &corev1.Secret{ObjectMeta: r.n.Meta(name), Type: secretType, StringData: map[string]string{"id": "stale"}}
	secret.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
	r.n.Create(secret)
}

// version returns a Secret's resourceVersion, which changes with every write.
func (r oldOperator) version(name string) string {
	r.t.Helper()
	secret := &corev1.Secret{}
	if !r.n.Read(name, secret) {
		r.t.Fatalf("there is no Secret %s", name)
	}
	return secret.ResourceVersion
}

func (r oldOperator) reread(obj *unstructured.Unstructured) bool {
	r.t.Helper()
	err := r.n.Cluster.Client.Get(r.t.Context(), client.ObjectKeyFromObject(obj), obj)
	harness.Must(r.t, client.IgnoreNotFound(err))
	return err == nil
}

// printedCommands returns the commands in the steps that migrate has printed.
func printedCommands(notes string) []string {
	var commands []string
	for _, m := range regexp.MustCompile(`(?m)^ {8}(kubectl .*)$`).FindAllStringSubmatch(notes, -1) {
		commands = append(commands, m[1])
	}
	return commands
}

// shell runs a line as the user would, with kubectl and the plugin on PATH.
func (r oldOperator) shell(u user, line string) (string, error) {
	cmd := u.with("PATH="+binDir+string(os.PathListSeparator)+tools.Path(r.t), "KUBECACHEDIR="+r.t.TempDir()).command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", line}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// retire runs the printed steps. Just before the old object is deleted, its spec must have the harmless
// fields, which keep its controller from destroying anything. Afterwards stalled must be false, so that
// the old controller would finish the deletion.
func (r oldOperator) retire(u user, notes string, old *unstructured.Unstructured, harmless map[string]any, stalled func() bool) {
	r.t.Helper()
	deletion := "kubectl delete " + strings.ToLower(old.GroupVersionKind().GroupKind().String()) + "/"
	for _, line := range printedCommands(notes) {
		if strings.HasPrefix(line, "kubectl exec ") {
			continue // There is no pod, and the state's file is up to date.
		}
		if strings.HasPrefix(line, deletion) && r.reread(old) {
			for field, want := range harmless {
				harness.Equal(r.t, "spec."+field+" at the deletion", old.Object["spec"].(map[string]any)[field], want)
			}
		}
		if out, err := r.shell(u, line); err != nil && !strings.Contains(out, "is not this Workspace's") {
			r.t.Fatalf("%s: %v\n%s\nThe notes were:\n%s", line, err, out, notes)
		}
	}
	if r.reread(old) {
		if old.GetDeletionTimestamp() == nil || stalled() {
			r.t.Fatalf("the old object would stay:\n%s", notes)
		}
		old.SetFinalizers(nil)
		harness.Must(r.t, r.n.Cluster.Client.Update(r.t.Context(), old))
	}
}

// adopted waits for a Workspace to be Ready with the old resource. No test approves a plan.
func (r oldOperator) adopted(key client.ObjectKey, engine v1beta1.EngineName, id string) scope.Workspace {
	r.t.Helper()
	var ws scope.Workspace
	harness.Eventually(r.t, "an empty plan", func() bool {
		var err error
		ws, err = scope.Get(r.t.Context(), r.n.Cluster.Client, key)
		harness.Must(r.t, err)
		at := ws.GetStatus().AtProvider
		if at.Phase == v1beta1.PhaseAwaitingApproval || at.Phase == v1beta1.PhaseFailed {
			r.t.Fatalf("%s: %s", at.Phase, at.Message)
		}
		return at.Phase == v1beta1.PhaseReady && ws.GetStatus().ObservedGeneration == ws.GetGeneration()
	})
	at := ws.GetStatus().AtProvider
	if output, ok := at.Outputs["id"]; ok {
		harness.Equal(r.t, "the resource's id", run.Output{Value: output.Raw}.Text(), id)
	} else {
		harness.Contains(r.t, admin(r.t, r.n).ok("state", "pull", key.Name).stdout, id)
	}
	harness.Equal(r.t, "the engine", ws.GetParameters().Engine.Name, engine)
	harness.Equal(r.t, "requireExistingState", ws.GetParameters().RequireExistingState, true)
	harness.Eventually(r.t, "the Run with the empty plan", func() bool {
		return slices.ContainsFunc(r.n.Runs(key.Name), func(done v1beta1.Run) bool {
			p := done.Status.Plan
			return done.Status.Result == v1beta1.RunSucceeded && (p == nil || p.Add+p.Change+p.Destroy+p.Other == 0)
		})
	})
	return ws
}

// handedOver waits until the Workspace is the only owner of a Secret, and has written its output there.
func (r oldOperator) handedOver(name string, ws scope.Workspace, id string) {
	r.t.Helper()
	harness.Eventually(r.t, "the connection Secret", func() bool {
		secret := &corev1.Secret{}
		return r.n.Read(name, secret) && len(secret.OwnerReferences) == 1 && metav1.IsControlledBy(secret, ws) && string(secret.Data["id"]) == id
	})
}
