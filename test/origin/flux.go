package origin

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"
)

const fluxGroup = "source.toolkit.fluxcd.io"

var (
	fluxResources = map[string]string{"GitRepository": "gitrepositories", "OCIRepository": "ocirepositories", "Bucket": "buckets"}
	crdResource   = extv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
)

// Flux stands in for Flux's source-controller. It serves artifacts, and writes a
// source's status when the test says so.
type Flux struct {
	*HTTP

	api       *dynamic.DynamicClient
	discovery rest.Interface
	version   string
}

// NewFlux starts the artifact server, and installs the CRDs at v1 unless the cluster has them.
func NewFlux(tb testing.TB, config *rest.Config) *Flux {
	tb.Helper()
	f := NewFluxWithoutCRDs(tb, config)
	f.Install("v1")
	return f
}

// NewFluxWithoutCRDs starts only the artifact server.
func NewFluxWithoutCRDs(tb testing.TB, config *rest.Config) *Flux {
	tb.Helper()
	api, err := dynamic.NewForConfig(config)
	check(tb, err)
	d, err := discovery.NewDiscoveryClientForConfig(config)
	check(tb, err)
	return &Flux{HTTP: NewHTTP(tb), api: api, discovery: d.RESTClient()}
}

// URL returns the artifact server's URL, for --flux-storage-url.
func (f *Flux) URL() string { return f.http.URL }

// Install creates CRDs that serve one version, and take any spec and status.
func (f *Flux) Install(version string) {
	f.tb.Helper()
	f.version = version
	for kind, plural := range fluxResources {
		crd, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&extv1.CustomResourceDefinition{
			TypeMeta:   metav1.TypeMeta{APIVersion: extv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
			ObjectMeta: metav1.ObjectMeta{Name: plural + "." + fluxGroup},
			Spec: extv1.CustomResourceDefinitionSpec{
				Group: fluxGroup, Scope: extv1.NamespaceScoped, Names: extv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
				Versions: []extv1.CustomResourceDefinitionVersion{{
					Name: version, Served: true, Storage: true,
					Schema:       &extv1.CustomResourceValidation{OpenAPIV3Schema: &extv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}},
					Subresources: &extv1.CustomResourceSubresources{Status: &extv1.CustomResourceSubresourceStatus{}},
				}},
			},
		})
		check(f.tb, err)
		if _, err := f.api.Resource(crdResource).Create(f.tb.Context(), &unstructured.Unstructured{Object: crd}, metav1.CreateOptions{}); !kerrors.IsAlreadyExists(err) {
			check(f.tb, err)
		}
	}
	for _, plural := range fluxResources {
		f.await(func(ctx context.Context) bool {
			served, err := f.discovery.Get().AbsPath("/apis", fluxGroup, version).DoRaw(ctx)
			return err == nil && strings.Contains(string(served), `"`+plural+`"`)
		})
	}
}

// Uninstall deletes the CRDs, and with them every source.
func (f *Flux) Uninstall() {
	f.tb.Helper()
	for _, plural := range fluxResources {
		check(f.tb, f.api.Resource(crdResource).Delete(f.tb.Context(), plural+"."+fluxGroup, metav1.DeleteOptions{}))
	}
	for _, plural := range fluxResources {
		f.await(func(ctx context.Context) bool {
			_, err := f.api.Resource(crdResource).Get(ctx, plural+"."+fluxGroup, metav1.GetOptions{})
			return kerrors.IsNotFound(err)
		})
	}
}

func (f *Flux) await(done func(context.Context) bool) {
	f.tb.Helper()
	check(f.tb, wait.PollUntilContextTimeout(f.tb.Context(), 50*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		return done(ctx), nil
	}))
}

// A FluxSource is a GitRepository, an OCIRepository or a Bucket.
type FluxSource struct {
	flux                  *Flux
	tb                    testing.TB
	kind, namespace, name string
}

// Source returns a handle on a Flux source, which need not exist yet.
func (f *Flux) Source(tb testing.TB, kind, namespace, name string) *FluxSource {
	return &FluxSource{flux: f, tb: tb, kind: kind, namespace: namespace, name: name}
}

// Module returns the source's address for a Workspace's spec.forProvider.module.
func (s *FluxSource) Module() string { return s.kind + "::" + s.namespace + "/" + s.name }

func (s *FluxSource) api() dynamic.ResourceInterface {
	return s.flux.api.Resource(schema.GroupVersionResource{Group: fluxGroup, Version: s.flux.version, Resource: fluxResources[s.kind]}).Namespace(s.namespace)
}

// Apply creates the source, or replaces its spec, which is YAML.
func (s *FluxSource) Apply(spec string) *FluxSource {
	s.tb.Helper()
	o := &unstructured.Unstructured{}
	check(s.tb, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s/%s, kind: %s, metadata: {name: %q}, spec: %s}", fluxGroup, s.flux.version, s.kind, s.name, spec), o))
	_, err := s.api().Apply(s.tb.Context(), s.name, o, metav1.ApplyOptions{FieldManager: "test", Force: true})
	check(s.tb, err)
	return s
}

// Delete deletes the source.
func (s *FluxSource) Delete() {
	s.tb.Helper()
	check(s.tb, s.api().Delete(s.tb.Context(), s.name, metav1.DeleteOptions{}))
}

// Publish serves files as the artifact of the source's current spec, and returns the artifact's path on the server. As in Flux, the
// path depends only on the revision.
func (s *FluxSource) Publish(revision string, files map[string]string) string {
	s.tb.Helper()
	content := TarGz(s.tb, files)
	path := fmt.Sprintf("%s/%s/%s/%x.tar.gz", strings.ToLower(s.kind), s.namespace, s.name, sha256.Sum256([]byte(revision)))
	generation, stored := s.get().GetGeneration(), "stored artifact for revision '"+revision+"'"
	s.PatchStatus(fmt.Sprintf("{observedGeneration: %d, artifact: {path: %q, url: %q, revision: %q, digest: 'sha256:%x'}, conditions: [%s, %s]}",
		generation, path, s.flux.Put(path, content), revision, sha256.Sum256(content),
		condition("Ready", metav1.ConditionTrue, generation, stored), condition("ArtifactInStorage", metav1.ConditionTrue, generation, stored)))
	return path
}

// SetReady sets the Ready condition for the current spec, and keeps the other conditions. Flux sets it to False after a failed
// fetch, and to True when it skips a suspended source.
func (s *FluxSource) SetReady(status metav1.ConditionStatus, message string) {
	s.tb.Helper()
	o := s.get()
	conditions := []string{condition("Ready", status, o.GetGeneration(), message)}
	old, _, _ := unstructured.NestedSlice(o.Object, "status", "conditions")
	for _, c := range old {
		if fields, _ := c.(map[string]any); fields["type"] != "Ready" {
			text, err := json.Marshal(c)
			check(s.tb, err)
			conditions = append(conditions, string(text))
		}
	}
	s.PatchStatus(fmt.Sprintf("{observedGeneration: %d, conditions: [%s]}", o.GetGeneration(), strings.Join(conditions, ", ")))
}

// PatchStatus merges YAML into the status.
func (s *FluxSource) PatchStatus(status string) {
	s.tb.Helper()
	patch, err := yaml.YAMLToJSON([]byte("status: " + status))
	check(s.tb, err)
	_, err = s.api().Patch(s.tb.Context(), s.name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	check(s.tb, err)
}

func (s *FluxSource) get() *unstructured.Unstructured {
	s.tb.Helper()
	o, err := s.api().Get(s.tb.Context(), s.name, metav1.GetOptions{})
	check(s.tb, err)
	return o
}

func condition(name string, status metav1.ConditionStatus, generation int64, message string) string {
	return fmt.Sprintf("{type: %s, status: %q, observedGeneration: %d, reason: Test, message: %q, lastTransitionTime: %q}",
		name, status, generation, message, time.Now().UTC().Format(time.RFC3339))
}
