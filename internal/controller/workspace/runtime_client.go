package workspace

import (
	"context"
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/kube/scope"
)

// runtimeManager hands crossplane-runtime a runtimeClient.
type runtimeManager struct {
	ctrl.Manager

	client runtimeClient
}

func (m runtimeManager) GetClient() client.Client { return m.client }

// runtimeClient corrects three habits of crossplane-runtime that it has no
// options for. The runtime writes the whole object to change metadata, which rewrites a
// spec that Git owns. It writes the status in every reconcile. And it publishes an
// empty connection Secret before the first apply, and never removes a key.
type runtimeClient struct {
	client.Client
}

// Get hides Secrets, and answers the first read of the Workspace with the copy that the pass has.
func (c runtimeClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	switch obj := obj.(type) {
	case *corev1.Secret:
		return kerrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	case scope.Workspace:
		p := passOf(ctx)
		if p.runtimeHasWorkspace {
			return p.reconciler.opts.Live.Get(ctx, key, obj, opts...)
		}
		p.runtimeHasWorkspace = true
		reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(p.ws.DeepCopyObject()).Elem())
		return nil
	}
	return c.Client.Get(ctx, key, obj, opts...)
}

// Create drops the connection Secret, which publisher writes instead.
func (c runtimeClient) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	if _, ok := obj.(*corev1.Secret); ok {
		return nil
	}
	return c.Client.Create(ctx, obj, opts...)
}

// Update writes a Workspace's annotations and finalizers, and keeps the status
// that the pass has worked out.
func (c runtimeClient) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	ws, ok := obj.(scope.Workspace)
	if !ok {
		return c.Client.Update(ctx, obj, opts...)
	}
	type metadata struct {
		ResourceVersion string            `json:"resourceVersion"`
		Annotations     map[string]string `json:"annotations,omitempty"`
		Finalizers      []string          `json:"finalizers"`
	}
	patch, err := json.Marshal(map[string]metadata{"metadata": {ws.GetResourceVersion(), ws.GetAnnotations(), ws.GetFinalizers()}})
	if err != nil {
		return err
	}
	status := ws.GetStatus().DeepCopy()
	err = c.Patch(ctx, ws, client.RawPatch(types.MergePatchType, patch))
	*ws.GetStatus() = *status
	return err
}

func (c runtimeClient) Status() client.SubResourceWriter {
	return statusWriter{c.Client.Status()}
}

// A statusWriter skips the write of a status that has not changed.
type statusWriter struct {
	client.SubResourceWriter
}

func (w statusWriter) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	p := passOf(ctx)
	ws, ok := obj.(scope.Workspace)
	if !ok || !equality.Semantic.DeepEqual(ws.GetStatus(), p.storedStatus) {
		if err := w.SubResourceWriter.Update(ctx, obj, opts...); err != nil {
			return err
		}
	}
	p.statusSaved = true
	return nil
}
