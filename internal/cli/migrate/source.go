package migrate

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/kube/inputs"
)

// An objectSource finds the objects that old objects refer to. It looks in the manifests first, and then
// in the cluster if there is one.
type objectSource struct {
	manifests []*unstructured.Unstructured
	cluster   client.Reader
}

// live returns a source that ignores the manifests if there is a cluster, since a manifest may be out of
// date.
func (s objectSource) live() objectSource {
	if s.cluster != nil {
		s.manifests = nil
	}
	return s
}

// find returns nil if the object is not found.
func (s objectSource) find(ctx context.Context, gvk schema.GroupVersionKind, key client.ObjectKey) (obj *unstructured.Unstructured, err error) {
	for _, m := range s.manifests {
		if m.GroupVersionKind().GroupKind() == gvk.GroupKind() && client.ObjectKeyFromObject(m) == key {
			return m, nil
		}
	}
	if s.cluster != nil {
		found := &unstructured.Unstructured{}
		found.SetGroupVersionKind(gvk)
		if err = s.cluster.Get(ctx, key, found); err == nil {
			obj = found
		} else if kerrors.IsNotFound(err) || meta.IsNoMatchError(err) {
			err = nil
		}
	}
	return obj, err
}

// data returns the content of a Secret or ConfigMap, or nil if there is none.
func (s objectSource) data(ctx context.Context, kind string, key client.ObjectKey) (map[string][]byte, error) {
	if kind != inputs.KindSecret && kind != inputs.KindConfigMap {
		return nil, fmt.Errorf("the kind of %s is %q: it has to be Secret or ConfigMap", key.Name, kind)
	}
	obj, err := s.find(ctx, corev1.SchemeGroupVersion.WithKind(kind), key)
	if obj == nil {
		return nil, err
	}
	var secret corev1.Secret
	var configMap corev1.ConfigMap
	var into client.Object = &secret
	if kind == inputs.KindConfigMap {
		into = &configMap
	}
	// Do not return the converter's own error, since it could quote a secret value.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, into) != nil {
		return nil, fmt.Errorf("%s is not valid: its values have to be strings, and a Secret's data base64", describe(obj))
	}
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	maps.Copy(data, configMap.BinaryData)
	for _, texts := range []map[string]string{secret.StringData, configMap.Data} {
		for name, text := range texts {
			data[name] = []byte(text)
		}
	}
	return data, nil
}

// missing says why an object was not found, and what to do.
func (s objectSource) missing(kind, name string) string {
	if s.cluster == nil {
		return fmt.Sprintf("%s %s is not among the manifests. Add it with -f, or migrate the live object", kind, name)
	}
	return fmt.Sprintf("%s %s does not exist", kind, name)
}
