package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// inlineLimit is the size up to which content stays in the head.
	inlineLimit = 4 << 10

	// chunkSize leaves room within a Secret's 1 MiB.
	chunkSize = 960 << 10

	// annotationTouched keeps Collect away from a chunk that a head is about to refer to.
	annotationTouched = "iac.crossplane.io/touched"
)

// chunkedBlobs holds blobs whose content is in chunks, by their ID.
type chunkedBlobs map[string]*blob.Blob

func chunkedBlobsOf(r *record.Record) chunkedBlobs {
	c := chunkedBlobs{}
	for _, b := range r.Blobs() {
		if (*b).ID != "" {
			c[(*b).ID] = *b
		}
	}
	return c
}

func (c chunkedBlobs) withSameContent(b *blob.Blob) *blob.Blob {
	for _, have := range c {
		if have.Digest == b.Digest {
			return have
		}
	}
	return nil
}

func chunkName(id string, n int) string { return fmt.Sprintf("%schunk-%s-%d", NamePrefix, id, n) }

// writeChunks moves a record's large blobs into chunks, unless the same content was
// there before or has just been written. The blobs themselves are not changed.
func (s *Store) writeChunks(ctx context.Context, r *record.Record, before, written chunkedBlobs) error {
	for _, place := range r.Blobs() {
		b := *place
		if len(b.Data) <= inlineLimit {
			continue
		}
		stored := written.withSameContent(b)
		if stored == nil && b.Rewrite == "" {
			stored = before.withSameContent(b)
		}
		if stored == nil {
			var err error
			if stored, err = s.put(ctx, r.Key, b); err != nil {
				return err
			}
			written[stored.ID] = stored
		}
		*place = stored
	}
	return nil
}

func (s *Store) put(ctx context.Context, k record.Key, b *blob.Blob) (*blob.Blob, error) {
	id := blob.Sum(b.Data)
	if !b.Shared {
		id = run.Digest([]string{id, k.ID(), s.writer, b.Rewrite})
	}
	stored := &blob.Blob{Digest: b.Digest, Size: b.Size, Shared: b.Shared, ID: id[:32]}
	for data := range slices.Chunk(b.Data, chunkSize) {
		if err := s.putChunk(ctx, chunkName(stored.ID, stored.Chunks), data, b.Shared); err != nil {
			return nil, fmt.Errorf("cannot write to the store: %w", err)
		}
		stored.Chunks++
	}
	return stored, nil
}

func (s *Store) putChunk(ctx context.Context, name string, data []byte, probablyExists bool) error {
	if probablyExists {
		if err := s.touch(ctx, name); !kerrors.IsNotFound(err) {
			return err
		}
	}
	chunk := s.secret(name, kindChunk, data)
	chunk.Immutable = new(true)
	if err := s.client.Create(ctx, chunk); !kerrors.IsAlreadyExists(err) {
		return err
	}
	return s.touch(ctx, name)
}

func (s *Store) touch(ctx context.Context, name string) error {
	chunk := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}}
	chunk.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, annotationTouched, time.Now().UTC().Format(time.RFC3339Nano))
	return s.client.Patch(ctx, chunk, client.RawPatch(types.MergePatchType, patch))
}

// deleteChunks deletes the chunks that a record no longer needs. It leaves shared chunks, and
// any that it fails to delete, to Collect.
func (s *Store) deleteChunks(ctx context.Context, before, after chunkedBlobs) {
	for id, b := range before {
		if b.Shared || after[id] != nil {
			continue
		}
		for n := range b.Chunks {
			if client.IgnoreNotFound(s.client.Delete(ctx, s.secret(chunkName(id, n), kindChunk, nil))) != nil {
				return
			}
		}
	}
}

// Load implements blob.Loader. It is for callers that hold the lease of the blob's record. Others use Loader.
func (s *Store) Load(ctx context.Context, b *blob.Blob) (*blob.Blob, error) {
	loaded := &blob.Blob{Digest: b.Digest, Size: b.Size, Shared: b.Shared, Data: make([]byte, 0, b.Size)}
	for n := range b.Chunks {
		name := chunkName(b.ID, n)
		chunk, err := s.read(ctx, name)
		if kerrors.IsNotFound(err) {
			return nil, fmt.Errorf("%w: Secret %s/%s %w; restore it from a backup", ErrUnreadable, s.namespace, name, blob.ErrMissing)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the store: %w", err)
		}
		loaded.Data = append(loaded.Data, chunk.Data[dataKey]...)
	}
	return loaded, nil
}

// ErrChanged means that a record has changed since it was read, and no longer holds the blob
// that was asked for. Read the record again.
var ErrChanged = errors.New("the record has changed since it was read")

// Loader returns a loader for the blobs of a record that a run may be changing. A commit deletes
// the chunks that it replaces at once, so a missing chunk means damage only if the record still
// refers to it. Otherwise the loader returns ErrChanged.
func (s *Store) Loader(k record.Key) blob.Loader { return recordLoader{s, k} }

type recordLoader struct {
	store *Store
	key   record.Key
}

func (l recordLoader) Load(ctx context.Context, b *blob.Blob) (*blob.Blob, error) {
	loaded, loadErr := l.store.Load(ctx, b)
	if !errors.Is(loadErr, blob.ErrMissing) {
		return loaded, loadErr
	}
	r, err := l.store.Get(ctx, l.key)
	if errors.Is(err, ErrNotFound) || err == nil && chunkedBlobsOf(r)[b.ID] == nil {
		return nil, ErrChanged
	}
	return nil, cmp.Or(err, loadErr)
}
