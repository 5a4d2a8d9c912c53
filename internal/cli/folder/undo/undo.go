// Package undo deletes the objects that a failed import or migration has created.
package undo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/cli/session"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// answerTime is how long the provider has to notice a deleted Workspace, and releaseTime how long it
	// has to let the Workspace go.
	answerTime  = 10 * time.Second
	releaseTime = 2 * time.Minute

	// Timeout is enough for a Release and the requests around it.
	Timeout = releaseTime + 30*time.Second
)

// Remove deletes an object. The UID check protects another object that has taken the same name.
func Remove(ctx context.Context, c client.Client, obj client.Object) error {
	return c.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())})
}

// Release deletes a Workspace for which the provider may have stored a record. A Workspace that has always
// been paused has no finalizer, so it would disappear and leave the record behind. Release therefore adds
// the finalizer, forbids any destroy, deletes the Workspace, and only then unpauses it.
func Release(ctx context.Context, s *session.Session, c client.Client, ws scope.Workspace) error {
	uid := ws.GetUID()
	patch := func(metadata, rest string) error {
		return c.Patch(ctx, ws, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"uid":%q,%s}%s}`, uid, metadata, rest)))
	}
	if err := patch(fmt.Sprintf(`"finalizers":[%q]`, managed.FinalizerName), `,"spec":{"managementPolicies":["Observe"]}`); err != nil {
		return Remove(ctx, c, ws) // The caller may have the right to delete but not to patch.
	}
	if err := Remove(ctx, c, ws); err != nil {
		return errors.Join(err, patch(`"finalizers":null`, ""))
	}
	if err := patch(fmt.Sprintf(`"annotations":{%q:null}`, meta.AnnotationKeyReconciliationPaused), ""); err != nil {
		return err
	}
	answered, err := await(ctx, s, c, ws)
	if err == nil && !answered {
		return patch(`"finalizers":null`, "") // No provider is running, so there is no record.
	}
	return err
}

// await waits for a Workspace to disappear. It gives up early if no provider reconciles the Workspace.
func await(ctx context.Context, s *session.Session, c client.Client, ws scope.Workspace) (answered bool, err error) {
	start, last, key := time.Now(), ws, client.ObjectKeyFromObject(ws)
	err = s.Poll(ctx, releaseTime, func(ctx context.Context) (bool, error) {
		now := scope.New(key)
		if err := c.Get(ctx, key, now); client.IgnoreNotFound(err) != nil {
			return false, err
		}
		gone := now.GetUID() != ws.GetUID()
		if !gone {
			last = now
		}
		// The provider writes conditions in its first reconcile.
		answered = gone || len(last.GetStatus().Conditions) > 0
		return gone || !answered && time.Since(start) > answerTime, nil
	})
	if count := last.GetStatus().AtProvider.ResourceCount; count > 0 {
		s.Notef("The store keeps a state with %s under the name %s, for the next Workspace of that name.", run.Resources(count), scope.ExternalName(ws))
	}
	if errors.Is(err, session.ErrTimeout) {
		err = errors.New("it is deleted, and goes when the provider has let go of it")
	}
	return answered, err
}
