package store

import (
	"context"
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

	// annotationTouched holds off the collector while a head is being written.
	annotationTouched = "iac.crossplane.io/touched"
)

// chunked holds blobs that are in chunks, by their ID.
type chunked map[string]*blob.Blob

func chunksOf(r *record.Record) chunked {
	c := chunked{}
	for _, b := range r.Blobs() {
		if (*b).ID != "" {
			c[(*b).ID] = *b
		}
	}
	return c
}

func (c chunked) like(b *blob.Blob) *blob.Blob {
	for _, have := range c {
		if have.Digest == b.Digest {
			return have
		}
	}
	return nil
}

func chunkName(id string, n int) string { return fmt.Sprintf("%schunk-%s-%d", NamePrefix, id, n) }

// spill moves a record's large blobs into chunks, unless the same content was
// there before or has just been written. The blobs themselves are not changed.
func (s *Store) spill(ctx context.Context, r *record.Record, before, written chunked) error {
	for _, place := range r.Blobs() {
		b := *place
		if len(b.Data) <= inlineLimit {
			continue
		}
		stored := written.like(b)
		if stored == nil && b.Rewrite == "" {
			stored = before.like(b)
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

func (s *Store) putChunk(ctx context.Context, name string, data []byte, likelyThere bool) error {
	if likelyThere {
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

// drop deletes the chunks that a record no longer needs. Shared ones, and any
// that it fails to delete, are left to the collector.
func (s *Store) drop(ctx context.Context, before, after chunked) {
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

// Load returns a blob with its data.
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
