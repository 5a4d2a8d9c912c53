package migrate

import (
	"errors"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cluster "github.com/provideriac/provider-iac/apis/cluster/v1beta1"
	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/cli/printer"
	"github.com/provideriac/provider-iac/internal/kube/scope"
)

// annotationFrom names the object that a Workspace or a config was converted from.
const annotationFrom = "iac.crossplane.io/migrated-from"

// orphaning are the management policies of a Workspace whose deletion keeps its resources.
var orphaning = xpv2.ManagementPolicies{xpv2.ManagementActionObserve, xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate, xpv2.ManagementActionLateInitialize}

// A migration is one old object, and what takes its place.
type migration struct {
	findings

	old  *unstructured.Unstructured
	kind kind

	// fromManifest is true if old was read from a file, and so lacks the labels that deployment tools put
	// on a live object.
	fromManifest bool

	// ownName is true if another object has the same external name. A later migration of this object alone
	// could not detect that, so it needs --own-name.
	ownName bool

	meta           metav1.ObjectMeta
	params         v1beta1.WorkspaceParameters
	policies       xpv2.ManagementPolicies
	deletionPolicy xpv2.DeletionPolicy
	outputs        *xpv2.SecretReference
	config         *config
	extras         []extra

	// engineWorkspace is the value of terraform.workspace.
	engineWorkspace string
	backend         backend
	route           route
	stateSecret     client.ObjectKey

	// stateFile is the state's path in the old pod.
	stateFile string
	state     *state
	stateErr  error

	// modules and tenantCode are what a ModulePolicy has to allow.
	modules    []string
	tenantCode []string

	// automatic means that the old object applied without asking.
	automatic bool
}

// A config is a new provider config.
type config struct {
	findings

	// old is nil if the config is made from the old Workspace's own fields.
	old  *unstructured.Unstructured
	gvk  schema.GroupVersionKind
	meta metav1.ObjectMeta

	// spec is nil if the old config was not found.
	spec *v1beta1.ProviderConfigSpec
}

func (c *config) key() client.ObjectKey {
	return client.ObjectKey{Namespace: c.meta.Namespace, Name: c.meta.Name}
}

func (c *config) shared() bool { return c.meta.Namespace == "" }

// An extra is a new Secret or ConfigMap for data that the old object held inline.
type extra struct {
	client.Object

	// private is true if the object has values from other Secrets. It is then never printed.
	private bool
}

func (m *migration) key() client.ObjectKey { return client.ObjectKeyFromObject(m.old) }

// tenant is empty for a cluster-scoped Workspace that no claim made.
func (m *migration) tenant() string { return scope.Tenant(m.workspace()).Namespace }

// ownConfig starts a ProviderConfig for an object whose operator has no provider configs.
func (m *migration) ownConfig() *v1beta1.ProviderConfigSpec {
	m.config = &config{
		gvk:  v1beta1.SchemeGroupVersion.WithKind(v1beta1.ProviderConfigKind),
		meta: metav1.ObjectMeta{Namespace: m.meta.Namespace, Name: string(m.kind.operator) + "-" + m.meta.Name, Annotations: map[string]string{annotationFrom: kubectlName(m.old)}},
		spec: &v1beta1.ProviderConfigSpec{},
	}
	return m.config.spec
}

// extraMeta names an extra after the config.
func (m *migration) extraMeta(suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: m.meta.Namespace, Name: m.config.meta.Name + "-" + suffix}
}

// addSecret adds a Secret with one key.
func (m *migration) addSecret(suffix, key string, value []byte, private bool) v1beta1.KeyReference {
	secret := &corev1.Secret{ObjectMeta: m.extraMeta(suffix), Data: map[string][]byte{key: value}}
	m.extras = append(m.extras, extra{secret, private})
	return v1beta1.KeyReference{Name: secret.Name, Key: key}
}

// addCredential gives the new config a credentials file from a Secret.
func (m *migration) addCredential(filename string, from v1beta1.KeyReference) {
	ref := &v1beta1.ConfigKeyReference{KeyReference: from}
	m.config.spec.Credentials = append(m.config.spec.Credentials, v1beta1.Credential{Filename: filename, Source: xpv2.CredentialsSourceSecret, SecretRef: ref})
}

func (m *migration) workspace() scope.Workspace {
	var ws scope.Workspace
	if m.kind.namespaced {
		w := &v1beta1.Workspace{ObjectMeta: m.meta}
		w.Spec.ForProvider = m.params
		w.Spec.ProviderConfigReference = &xpv2.ProviderConfigReference{Kind: m.config.gvk.Kind, Name: m.config.meta.Name}
		if m.outputs != nil {
			w.Spec.WriteConnectionSecretToReference = &xpv2.LocalSecretReference{Name: m.outputs.Name}
		}
		ws = w
	} else {
		w := &cluster.Workspace{ObjectMeta: m.meta}
		w.Spec.ForProvider, w.Spec.DeletionPolicy, w.Spec.WriteConnectionSecretToReference = m.params, m.deletionPolicy, m.outputs
		w.Spec.ProviderConfigReference = &xpv2.Reference{Name: m.config.meta.Name}
		ws = w
	}
	ws.SetManagementPolicies(m.policies)
	return ws
}

// manifest returns the config as an object. All three kinds of config have the same fields.
func (c *config) manifest() (*unstructured.Unstructured, error) {
	obj, err := printer.Manifest(&v1beta1.ProviderConfig{ObjectMeta: c.meta, Spec: *c.spec})
	if err == nil {
		obj.SetGroupVersionKind(c.gvk)
	}
	return obj, err
}

// manifests returns the new objects, with the Workspace last.
func (m *migration) manifests(private bool) ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	var errs []error
	add := func(obj *unstructured.Unstructured, err error) { all, errs = append(all, obj), append(errs, err) }
	for _, e := range m.extras {
		if private || !e.private {
			add(printer.Manifest(e.Object))
		}
	}
	if m.config.spec != nil {
		add(m.config.manifest())
	}
	add(printer.Manifest(m.workspace()))
	return all, errors.Join(errs...)
}
