package folder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/bundle"
	"github.com/provideriac/provider-iac/internal/cli/kube"
	"github.com/provideriac/provider-iac/internal/run"
)

const (
	// requestTime bounds a request that an interrupt must not cut short.
	requestTime = 30 * time.Second

	// How long the provider gets to look at a Workspace, and to forget it.
	answerTime  = 10 * time.Second
	releaseTime = 2 * time.Minute
)

// create makes the objects, of which the Workspace is the last, and stores the state. It
// does all of that or none, and returns the provider's message.
func (i *importer) create(ctx context.Context, c client.Client, objects []client.Object, state *bundle.Bundle) (message string, err error) {
	if err := i.check(ctx, c, objects); err != nil || i.dryRun.On() {
		return "", err
	}
	var made []client.Object
	asked := false
	defer func() {
		if err != nil && len(made) > 0 {
			i.undo(context.WithoutCancel(ctx), c, made, asked)
		}
	}()
	for _, obj := range objects {
		// Only the reply tells that the object is ours to delete.
		request, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTime)
		err := c.Create(request, obj)
		cancel()
		if _, answered := errors.AsType[*kerrors.StatusError](err); err != nil && !answered {
			return "", fmt.Errorf("there was no reply, so check whether %s exists: %w", kube.Ref(obj), err)
		}
		if err != nil {
			return "", err
		}
		if made = append(made, obj); ctx.Err() != nil {
			return "", ctx.Err()
		}
	}
	if state == nil {
		return "", nil
	}
	asked = true
	i.Notef("Waiting for the provider to load the module and store the state.")
	return i.PushBundle(ctx, &kube.Target{Key: i.key, Namespace: i.key.Namespace}, state, i.timeout)
}

// check finds what it can before anything is made.
func (i *importer) check(ctx context.Context, c client.Client, objects []client.Object) error {
	for _, obj := range slices.Backward(objects) {
		err := c.Create(ctx, obj.DeepCopyObject().(client.Object), client.DryRunAll) //nolint:forcetypeassert // A copy is of the same type.
		if kerrors.IsAlreadyExists(err) {
			return fmt.Errorf("%s already exists in namespace %s, and an import changes nothing that is there. Choose another name", kube.Ref(obj), i.key.Namespace)
		}
		if err != nil {
			return err
		}
	}

	own, shared := &v1beta1.ProviderConfig{}, &v1beta1.ClusterProviderConfig{}
	obj, spec := client.Object(own), &own.Spec
	if i.configRef.Kind != v1beta1.ProviderConfigKind {
		obj, spec = shared, &shared.Spec
	}
	err := c.Get(ctx, client.ObjectKey{Namespace: i.key.Namespace, Name: i.configRef.Name}, obj)
	switch config := i.configName(); {
	case kerrors.IsNotFound(err):
		i.Warnf("%s does not exist. Create it, or name another with --provider-config.", config)
	case spec.Backend == nil: // Also if the caller may not read it.
	case i.found.Backend != "":
		return fmt.Errorf("%s has a backend, which would take the place of the folder's. Name a config that has none with --provider-config", config)
	case i.found.State != nil:
		i.Notef("The state goes to the %s backend of %s.", spec.Backend.Type, config)
	}
	return nil
}

// undo deletes what the import has made, and nothing else of those names.
func (i *importer) undo(ctx context.Context, c client.Client, made []client.Object, asked bool) {
	ctx, cancel := context.WithTimeout(ctx, releaseTime+requestTime)
	defer cancel()
	clean := true
	for _, obj := range slices.Backward(made) {
		var err error
		if ws, ok := obj.(*v1beta1.Workspace); ok && asked {
			err = i.release(ctx, c, ws)
		} else {
			err = remove(ctx, c, obj)
		}
		if client.IgnoreNotFound(err) != nil {
			clean = false
			i.Warnf("%s is left in namespace %s: %v", kube.Ref(obj), obj.GetNamespace(), err)
		}
	}
	if clean {
		i.Notef("The import is undone.")
	}
}

func remove(ctx context.Context, c client.Client, obj client.Object) error {
	return c.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())})
}

// release deletes a Workspace for which the provider may have opened a record. One that has
// only been paused has no finalizer, and would go without the provider closing that. So it
// gets one, and is unpaused once it is deleted and may destroy nothing.
func (i *importer) release(ctx context.Context, c client.Client, ws *v1beta1.Workspace) error {
	uid := ws.UID
	patch := func(metadata, rest string) error {
		return c.Patch(ctx, ws, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"uid":%q,%s}%s}`, uid, metadata, rest)))
	}
	if err := patch(fmt.Sprintf(`"finalizers":[%q]`, managed.FinalizerName), `,"spec":{"managementPolicies":["Observe"]}`); err != nil {
		return remove(ctx, c, ws) // The caller may have the one right and not the other.
	}
	if err := remove(ctx, c, ws); err != nil {
		return errors.Join(err, patch(`"finalizers":null`, ""))
	}
	if err := patch(fmt.Sprintf(`"annotations":{%q:null}`, meta.AnnotationKeyReconciliationPaused), ""); err != nil {
		return err
	}
	answered, err := i.awaitRelease(ctx, c, ws)
	if err == nil && !answered {
		return patch(`"finalizers":null`, "") // No provider is running, so there is no record.
	}
	return err
}

// awaitRelease waits for a Workspace to go, unless no provider looks at it.
func (i *importer) awaitRelease(ctx context.Context, c client.Client, ws *v1beta1.Workspace) (answered bool, err error) {
	start, last := time.Now(), ws
	err = i.Poll(ctx, releaseTime, func(ctx context.Context) (bool, error) {
		now := &v1beta1.Workspace{}
		if err := c.Get(ctx, i.key, now); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		gone := now.UID != ws.UID
		if !gone {
			last = now
		}
		// The provider writes conditions at its first look.
		answered = gone || len(last.Status.Conditions) > 0
		return gone || !answered && time.Since(start) > answerTime, nil
	})
	if count := last.Status.AtProvider.ResourceCount; count > 0 {
		i.Notef("The store keeps a state with %s under the name %s, for the next Workspace of that name.", run.Resources(count), ws.Name)
	}
	if errors.Is(err, kube.ErrTimeout) {
		err = errors.New("it is deleted, and goes when the provider has let go of it")
	}
	return answered, err
}
