package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
)

// LoadChunk implements blob.Loader. It is for callers that hold the lease of the blob's record. Others use Loader.
func (s *Store) LoadChunk(ctx context.Context, b *blob.Blob, n int) ([]byte, error) {
	key := chunkKey{b.ID, n}
	data, err := s.chunks.get(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: %s %w; restore it from a backup", ErrUnreadable, s.chunks.describe(key), blob.ErrMissing)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the store: %w", err)
	}
	return data, nil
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

func (l recordLoader) LoadChunk(ctx context.Context, b *blob.Blob, n int) ([]byte, error) {
	data, loadErr := l.store.LoadChunk(ctx, b, n)
	if !errors.Is(loadErr, blob.ErrMissing) {
		return data, loadErr
	}
	r, err := l.store.Get(ctx, l.key)
	if errors.Is(err, ErrNotFound) || err == nil && chunkedBlobsOf(r)[b.ID] == nil {
		return nil, ErrChanged
	}
	return nil, cmp.Or(err, loadErr)
}
