package store

import (
	"context"
	"fmt"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/model/blob"
)

const (
	sharedPrefix = NamePrefix + "shared-"

	annotationID      = "iac.crossplane.io/id"
	annotationTouched = "iac.crossplane.io/touched"
)

// A sharedIndex gives equal content the same ID, so that it is stored once. Each entry is a tiny Secret.
//
// The entry also settles the race between a writer that takes up unused chunks and Collect, which deletes
// them. The writer touches the entry. Collect deletes the entry first, and only if it has not been touched.
// A writer that comes after that makes a new entry, with a new ID. To touch the chunks themselves would
// make etcd store each of them once more.
type sharedIndex struct{ secrets *secrets }

// take returns the ID for a blob's Data, and keeps Collect away from the chunks of that ID for a while.
func (x sharedIndex) take(ctx context.Context, b *blob.Blob) (string, error) {
	name, now := sharedPrefix+blob.Sum(b.Data)[:idLength], time.Now().UTC().Format(time.RFC3339Nano)
	entry := x.secrets.metadataOf(name)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, annotationTouched, now)
	if err := x.secrets.client.Patch(ctx, entry, client.RawPatch(types.MergePatchType, patch)); !kerrors.IsNotFound(err) {
		// An entry that has lost its ID only stops the sharing.
		if id := entry.Annotations[annotationID]; id != "" || err != nil {
			return id, err
		}
		return newID(), nil
	}
	created, id := x.secrets.newSecret(name, kindShared, nil), newID()
	created.Annotations = map[string]string{annotationID: id, annotationTouched: now}
	err := x.secrets.client.Create(ctx, created)
	if kerrors.IsAlreadyExists(err) {
		return x.take(ctx, b)
	}
	return id, err
}
