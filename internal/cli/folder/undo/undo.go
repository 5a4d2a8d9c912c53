// Package undo takes back what a failed import or migration has made.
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

	"github.com/provideriac/provider-iac/internal/cli/kube"
	"github.com/provideriac/provider-iac/internal/kube/scope"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// How long the provider gets to look at a Workspace, and to forget it.
	answerTime  = 10 * time.Second
	releaseTime = 2 * time.Minute

	// Timeout is enough for a Release and the requests around it.
	Timeout = releaseTime + 30*time.Second
)

// Remove deletes an object, and no other of its name.
func Remove(ctx context.Context, c client.Client, obj client.Object) error {
	return c.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID())})
}

// Release deletes a Workspace for which the provider may have opened a record. One that has
// only been paused has no finalizer, and would go without the provider closing that. So it
// gets one, and is unpaused once it is deleted and may destroy nothing.
func Release(ctx context.Context, s *kube.Session, c client.Client, ws scope.Workspace) error {
	uid := ws.GetUID()
	patch := func(metadata, rest string) error {
		return c.Patch(ctx, ws, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"uid":%q,%s}%s}`, uid, metadata, rest)))
	}
	if err := patch(fmt.Sprintf(`"finalizers":[%q]`, managed.FinalizerName), `,"spec":{"managementPolicies":["Observe"]}`); err != nil {
		return Remove(ctx, c, ws) // The caller may have the one right and not the other.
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

// await waits for a Workspace to go, unless no provider looks at it.
func await(ctx context.Context, s *kube.Session, c client.Client, ws scope.Workspace) (answered bool, err error) {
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
		// The provider writes conditions at its first look.
		answered = gone || len(last.GetStatus().Conditions) > 0
		return gone || !answered && time.Since(start) > answerTime, nil
	})
	if count := last.GetStatus().AtProvider.ResourceCount; count > 0 {
		s.Notef("The store keeps a state with %s under the name %s, for the next Workspace of that name.", run.Resources(count), scope.ExternalName(ws))
	}
	if errors.Is(err, kube.ErrTimeout) {
		err = errors.New("it is deleted, and goes when the provider has let go of it")
	}
	return answered, err
}
