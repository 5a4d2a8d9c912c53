package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
	"github.com/provideriac/provider-iac/internal/kube/inputs"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/kube/store"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// maxStatusOutputs is how many bytes of outputs a status holds.
const maxStatusOutputs = 64 << 10

// A publisher puts a Workspace's outputs into its status and its connection Secret.
type publisher struct {
	opts    *Options
	watched *watchList
}

// publish returns a note on any outputs that the status leaves out.
func (p publisher) publish(ctx context.Context, ws scope.Workspace, f *lifecycle.Facts) (note string, err error) {
	// A Workspace that has adopted a state which it may not use does not get the outputs either.
	if f.Record.Outputs == nil || f.ConfigMismatch != nil && f.Record.Snapshot == nil {
		return "", nil
	}
	outputs, err := blob.ReadJSON[run.Outputs](ctx, p.opts.Store.Loader(f.Record.Key), f.Record.Outputs)
	switch {
	case errors.Is(err, store.ErrChanged):
		return "", nil // A run has replaced the outputs, and wakes the Workspace when it ends.
	case store.IsDamage(err):
		return "", run.Blockedf(reason.StoreUnreadable, "The outputs cannot be read: %s.", err)
	case err != nil:
		return "", err
	}
	ws.GetStatus().AtProvider.Outputs, note = statusOutputs(outputs)
	if f.Deleting || f.Paused {
		return note, nil
	}
	return note, p.publishSecret(ctx, ws, outputs)
}

// statusOutputs returns the outputs that the status shows, and a note on any that it leaves out
// although the module does not mark them sensitive.
func statusOutputs(outputs run.Outputs) (map[string]extv1.JSON, string) {
	shown := map[string]extv1.JSON{}
	var large, huge, revealing, notes []string
	size := 0
	for _, name := range outputs.BySize() {
		switch o := outputs[name]; {
		case o.TooLarge:
			huge = append(huge, name)
		case o.Sensitive:
		case o.RevealsSecret:
			revealing = append(revealing, name)
		case size+len(name)+len(o.Value) > maxStatusOutputs:
			large = append(large, name)
		default:
			size += len(name) + len(o.Value)
			shown[name] = extv1.JSON{Raw: o.Value}
		}
	}
	if large != nil {
		notes = append(notes, fmt.Sprintf("The status holds %d KiB of outputs, so these go only to the connection Secret: %s.", maxStatusOutputs>>10, run.Names(large)))
	}
	if huge != nil {
		notes = append(notes, fmt.Sprintf("At most %d MiB of outputs are published, so these are only in the state: %s.", run.MaxOutputs>>20, run.Names(huge)))
	}
	if revealing != nil {
		notes = append(notes, fmt.Sprintf("These outputs hold a secret input or are computed from one, so they go only to the connection Secret: %s.", run.Names(revealing)))
	}
	return shown, strings.Join(notes, " ")
}

// secretData returns the outputs that a Secret can hold, and an error for the rest.
func secretData(outputs run.Outputs) (map[string][]byte, error) {
	data := map[string][]byte{}
	var unfit []string
	size := 0
	for _, name := range outputs.BySize() {
		text := outputs[name].Text()
		if outputs[name].TooLarge || size+len(text) > corev1.MaxSecretSize || len(validation.IsConfigMapKey(name)) > 0 {
			unfit = append(unfit, name)
			continue
		}
		size += len(text)
		data[name] = []byte(text)
	}
	if unfit != nil {
		return data, run.Blockedf(reason.ConnectionSecretUnusable, "The connection Secret lacks these outputs: %s. A Secret holds 1 MiB, under names of ASCII letters, digits, - and _. Shrink or rename them.", run.Names(unfit))
	}
	return data, nil
}

// publishSecret makes the connection Secret hold exactly the outputs.
func (p publisher) publishSecret(ctx context.Context, ws scope.Workspace, outputs run.Outputs) error {
	ref := scope.ConnectionSecret(ws)
	if ref == nil {
		return nil
	}
	if store.Reserved(ref.Name) || len(validation.IsDNS1123Subdomain(ref.Name)) > 0 {
		return run.Blockedf(reason.ConnectionSecretUnusable, "writeConnectionSecretToRef: %q cannot be used. Choose a lower-case name that does not start with %s.", ref.Name, store.NamePrefix)
	}
	if len(validation.IsDNS1123Label(ref.Namespace)) > 0 {
		return run.Blockedf(reason.ConnectionSecretUnusable, "writeConnectionSecretToRef: %q is no name for a namespace. Correct it.", ref.Namespace)
	}
	p.watched.add(inputs.Reference{Kind: kindNamespace, Name: ref.Namespace})
	p.watched.add(inputs.Reference{Kind: inputs.KindSecret, Namespace: ref.Namespace, Name: ref.Name})
	data, unfit := secretData(outputs)

	secret, owner := &corev1.Secret{}, meta.AsController(meta.TypedReferenceTo(ws, scope.Kind(ws.GetNamespace())))
	err := p.opts.Live.Get(ctx, *ref, secret)
	switch controller := metav1.GetControllerOf(secret); {
	case kerrors.IsNotFound(err):
		secret.ObjectMeta = metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, OwnerReferences: []metav1.OwnerReference{owner}}
		secret.Type, secret.Data = resource.SecretTypeConnection, data
		err = p.opts.Live.Create(ctx, secret)
		if kerrors.IsNotFound(err) {
			return run.Blockedf(reason.ConnectionSecretUnusable, "writeConnectionSecretToRef: namespace %s does not exist. Create it, or name another.", ref.Namespace)
		}
	case err != nil:
	case secret.Type != resource.SecretTypeConnection || controller != nil && !isSameWorkspace(ws, controller):
		return run.Blockedf(reason.ConnectionSecretUnusable, "Secret %s exists and is not this Workspace's. Delete it, or name another in writeConnectionSecretToRef.", ref.Name)
	case controller == nil || controller.UID != ws.GetUID() || !maps.EqualFunc(secret.Data, data, bytes.Equal):
		secret.Data = data
		secret.OwnerReferences = slices.DeleteFunc(secret.OwnerReferences, func(o metav1.OwnerReference) bool { return isSameWorkspace(ws, &o) })
		meta.AddOwnerReference(secret, owner)
		err = p.opts.Live.Update(ctx, secret)
	}
	if err != nil {
		return fmt.Errorf("cannot write the connection Secret: %w", err)
	}
	return unfit
}

// isSameWorkspace reports whether an owner is this Workspace, or an earlier Workspace of its name.
func isSameWorkspace(ws scope.Workspace, owner *metav1.OwnerReference) bool {
	return owner.APIVersion == scope.Kind(ws.GetNamespace()).GroupVersion().String() && owner.Kind == v1beta1.WorkspaceKind && owner.Name == ws.GetName()
}
