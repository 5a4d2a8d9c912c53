package inputs

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// The kinds that hold values.
const (
	KindSecret    = "Secret"
	KindConfigMap = "ConfigMap"
)

// A Reference names an object that inputs come from.
type Reference struct {
	Kind, Namespace, Name string
}

func (r Reference) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

func (r Reference) check() error {
	if len(validation.IsDNS1123Subdomain(r.Name)) > 0 || r.Namespace != "" && len(validation.IsDNS1123Label(r.Namespace)) > 0 {
		return run.Blockedf(reason.InvalidSpec, "%q is not a valid name. Correct the reference.", r)
	}
	return nil
}

func (r *Resolver) get(ctx context.Context, ref Reference, into client.Object) error {
	if err := ref.check(); err != nil {
		return err
	}
	r.OnRead(ref)
	err := r.Reader.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, into)
	if kerrors.IsNotFound(err) {
		return run.Blockedf(reason.ReferenceNotFound, "%s does not exist. Create it, or correct the reference.", ref)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", ref, err)
	}
	return nil
}

// value returns the value of one key in a Secret or a ConfigMap.
func (r *Resolver) value(ctx context.Context, kind, namespace string, key v1beta1.KeyReference) ([]byte, error) {
	ref := Reference{Kind: kind, Namespace: cmp.Or(key.Namespace, namespace), Name: key.Name}
	if ref.Namespace != namespace && !r.clusterScoped {
		return nil, run.Blockedf(reason.ReferenceNotAllowed, "%s is in another namespace, and a namespaced Workspace reads only its own. Copy it to %s, and remove namespace from the reference.", ref, namespace)
	}
	data, err := r.object(ctx, ref)
	if err != nil {
		return nil, err
	}
	value, ok := data[key.Key]
	if !ok {
		return nil, run.Blockedf(reason.ReferenceNotFound, "%s has no key %q. Add it, or correct the reference.", ref, key.Key)
	}
	return value, nil
}

// object returns the data of a Secret or a ConfigMap. Each object is read only once, so that all
// its keys come from the same version.
func (r *Resolver) object(ctx context.Context, ref Reference) (map[string][]byte, error) {
	if data, ok := r.data[ref]; ok {
		return data, nil
	}
	data, err := r.read(ctx, ref)
	if err != nil {
		return nil, err
	}
	if r.data == nil {
		r.data = map[Reference]map[string][]byte{}
	}
	r.data[ref] = data
	return data, nil
}

func (r *Resolver) read(ctx context.Context, ref Reference) (map[string][]byte, error) {
	if ref.Kind == KindSecret {
		secret := &corev1.Secret{}
		if err := r.get(ctx, ref, secret); err != nil {
			return nil, err
		}
		if secret.Type == store.SecretType {
			return nil, run.Blockedf(reason.ReferenceNotAllowed, "%s is part of the state store, which no reference may read. Use an outputRef or ExportState.", ref)
		}
		return secret.Data, nil
	}
	cm := &corev1.ConfigMap{}
	if err := r.get(ctx, ref, cm); err != nil {
		return nil, err
	}
	data := map[string][]byte{}
	maps.Copy(data, cm.BinaryData)
	for key, value := range cm.Data {
		data[key] = []byte(value)
	}
	return data, nil
}

// within prefixes a Blocked error with the place in the spec that caused it.
func within(where string, err error) error {
	if run.ClassOf(err) == run.Blocked {
		return run.Rewordf(err, "%s: %s", where, err)
	}
	return err
}
