package tenancy

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
	"github.com/provideriac/provider-iac/test/origin"
)

type (
	params     = v1beta1.WorkspaceParameters
	policySpec = v1beta1.ModulePolicySpec
	configSpec = v1beta1.ProviderConfigSpec
	texts      = map[string]string
)

// moduleCalling returns a module that calls the module at address, and passes on its output "says".
func moduleCalling(address string) string {
	return fmt.Sprintf("module \"m\" { source = %q }\noutput \"says\" { value = module.m.says }\n", address)
}

// runsAtCreate returns a resource that runs a shell command when it is created.
func runsAtCreate(command string) string {
	return fmt.Sprintf("resource \"terraform_data\" \"run\" {\n  provisioner \"local-exec\" { command = %q }\n}\n", command)
}

// runsAtDestroy returns a resource that runs a shell command when it is destroyed.
func runsAtDestroy(command string) string {
	return fmt.Sprintf("resource \"terraform_data\" \"last\" {\n  provisioner \"local-exec\" {\n    when = destroy\n    command = %q\n  }\n}\n", command)
}

// publish serves a module from a server of its own.
func publish(t *testing.T, module string) (web *origin.HTTP, address string) {
	web = origin.NewHTTP(t)
	return web, web.Put("module.zip", origin.Zip(t, texts{"main.tf": module}))
}

// remote sets a module that is not polled, since each poll starts a process.
func remote(address string) h.Edit {
	return h.With(func(p *params) {
		p.Source, p.Module, p.RemotePullPolicy = v1beta1.ModuleSourceRemote, address, v1beta1.RemotePullIfNotPresent
	})
}

func withEnv(name, value string) h.Edit {
	return h.With(func(p *params) { p.Env = append(p.Env, v1beta1.EnvVar{Name: name, Value: value}) })
}

func withSourceKey(secret string) h.Edit {
	return h.With(func(p *params) { p.SourceSecretRef = &xpv2.LocalSecretReference{Name: secret} })
}

func withCLILogging(ws *v1beta1.Workspace) { ws.Spec.ForProvider.EnableTofuCLILogging = true }

// newSecret puts data in a Secret, and returns its name.
func newSecret(n *h.Tenant, data texts) string {
	name := strings.ToLower(rand.Text())
	n.SetSecret(name, data)
	return name
}

func secretRef(n *h.Tenant, text string) *v1beta1.ConfigKeyReference {
	return &v1beta1.ConfigKeyReference{Namespace: n.Namespace, KeyReference: v1beta1.KeyReference{Name: newSecret(n, texts{"text": text}), Key: "text"}}
}

// secretEnv sets the variable KEY from a Secret.
func secretEnv(n *h.Tenant, text string) []v1beta1.ConfigEnvVar {
	return []v1beta1.ConfigEnvVar{{Name: "KEY", SecretKeyRef: secretRef(n, text)}}
}

func credentialFile(n *h.Tenant, filename, text string) []v1beta1.Credential {
	return []v1beta1.Credential{{Filename: filename, Source: xpv2.CredentialsSourceSecret, SecretRef: secretRef(n, text)}}
}

func repository(n *h.Tenant, url string, key texts) v1beta1.Repository {
	return v1beta1.Repository{URL: url, SecretRef: v1beta1.ConfigReference{Namespace: n.Namespace, Name: newSecret(n, key)}}
}

// allowing returns a grant of modules under any config.
func allowing(modules ...string) policySpec {
	return policySpec{Modules: modules, ProviderConfigs: []string{"*"}}
}

func withTenantCode(spec policySpec) policySpec {
	spec.AllowTenantCode = true
	return spec
}

// grant creates or replaces a policy for the namespace alone, and waits until the
// provider has seen it.
func grant(t *testing.T, n *h.Tenant, name string, spec policySpec) *v1beta1.ModulePolicy {
	t.Helper()
	metav1.AddLabelToSelector(&spec.NamespaceSelector, corev1.LabelMetadataName, n.Namespace)
	p := policyOf(n, name)
	_, err := controllerutil.CreateOrPatch(t.Context(), n.Cluster.Client, p, func() error {
		p.Spec = spec
		return nil
	})
	h.Must(t, err)
	h.Eventually(t, "the status of ModulePolicy "+p.Name, func() bool {
		return n.Read(p.Name, p) && p.Status.GetCondition(xpv2.TypeReady).ObservedGeneration == p.Generation
	})
	return p
}

func withdraw(t *testing.T, n *h.Tenant, name string) {
	t.Helper()
	h.Must(t, n.Cluster.Client.Delete(t.Context(), policyOf(n, name)))
}

func policyOf(n *h.Tenant, name string) *v1beta1.ModulePolicy {
	return &v1beta1.ModulePolicy{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace + "-" + name}}
}

// setNamespaceMetadata sets one of the namespace's "labels" or "annotations".
func setNamespaceMetadata(t *testing.T, n *h.Tenant, field, key, value string) {
	t.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{%q:{%q:%q}}}`, field, key, value))
	h.Must(t, n.Cluster.Client.Patch(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.Namespace}}, patch))
}

// refused waits until a Workspace is Blocked with a message that names its namespace, and has every part.
func refused(t *testing.T, n *h.Tenant, name string, parts ...string) *v1beta1.Workspace {
	t.Helper()
	ws := n.Phase(name, v1beta1.PhaseBlocked, append(parts, "namespace "+n.Namespace)...)
	h.Equal(t, "Synced", h.Is(ws, xpv2.TypeSynced), false)
	return ws
}

// awaitRunEnd waits until a Run of the given type has ended, and its event has been emitted.
func awaitRunEnd(t *testing.T, n *h.Tenant, name string, kind v1beta1.RunType) v1beta1.Run {
	t.Helper()
	var found v1beta1.Run
	h.Eventually(t, "the end of a Run of type "+string(kind), func() bool {
		return slices.ContainsFunc(n.Runs(name), func(r v1beta1.Run) bool {
			found = r
			return r.Spec.Type == kind && r.Status.CompletionTime != nil && strings.Contains(n.Events(name), "Run "+r.Name)
		})
	})
	return found
}

// checkHidden fails the test if a Workspace's status, Runs or events, or the log, have any of the parts.
func checkHidden(t *testing.T, n *h.Tenant, name string, parts ...string) {
	t.Helper()
	status, err := yaml.Marshal(n.Get(name).Status)
	h.Must(t, err)
	reports, err := yaml.Marshal(n.Runs(name))
	h.Must(t, err)
	for what, text := range (texts{"the status": string(status), "a Run": string(reports), "an event": n.Events(name), "the log": n.Cluster.Log()}) {
		suite.Lacks(t, what, text, parts...)
	}
}
