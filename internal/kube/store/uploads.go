package store

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
)

const (
	// Content up to inlineLimit stays in the head, as long as all of that fits in inlineTotal. The
	// total matters because every commit writes the whole head again.
	inlineLimit = 4 << 10
	inlineTotal = 24 << 10

	// trustFor is how long a writer may count on chunks that no head names yet. Collect has to be
	// given a longer time than this.
	trustFor = 15 * time.Minute

	idLength = 32
)

// newID returns a name that no chunks have had. So no writer can count on chunks that another is deleting.
func newID() string {
	id := make([]byte, idLength/2)
	_, _ = rand.Read(id) // It never fails.
	return hex.EncodeToString(id)
}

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

func (c chunkedBlobs) without(other chunkedBlobs) chunkedBlobs {
	rest := maps.Clone(c)
	maps.DeleteFunc(rest, func(id string, _ *blob.Blob) bool { return other[id] != nil })
	return rest
}

// deleteChunks deletes the chunks of blobs that their record no longer needs. It leaves shared chunks,
// and any that it fails to delete, to Collect.
func deleteChunks(ctx context.Context, chunks chunkStore, blobs chunkedBlobs) {
	for id, b := range blobs {
		for n := 0; n < b.Chunks && !b.Shared; n++ {
			if chunks.delete(ctx, chunkKey{id, n}) != nil {
				return
			}
		}
	}
}

// An upload is a blob on its way into chunks.
type upload struct {
	stored *blob.Blob
	data   []byte
	begun  time.Time

	// missing lists the numbers of the chunks that are still to be written.
	missing []int
}

func (u *upload) chunk(n int) []byte { return u.data[n*chunkSize : min((n+1)*chunkSize, len(u.data))] }

// uploads holds the uploads of one commit, by digest. They last from one attempt to the next, so
// that a commit that is tried again writes nothing twice.
type uploads struct {
	store    *Store
	owner    record.Key
	byDigest map[string]*upload
}

// place replaces each blob of a record that does not belong in the head by a reference to chunks. Those
// are chunks that the record had before, or the chunks of an upload. The blobs themselves are not changed.
func (us *uploads) place(ctx context.Context, r *record.Record, before chunkedBlobs) error {
	// The versions come last, so that the oldest are the first to leave a full head.
	var versions []**blob.Blob
	for i := range r.Versions {
		if r.Versions[i].Content != nil {
			versions = append(versions, &r.Versions[i].Content)
		}
	}
	others := slices.DeleteFunc(r.Blobs(), func(place **blob.Blob) bool { return slices.Contains(versions, place) })

	room := inlineTotal
	for i, place := range slices.Concat(others, versions) {
		b := *place
		if b.Data == nil {
			continue
		}
		// Shared content is looked up anew, which also finds and writes any chunk that it has lost.
		if stored := before.withSameContent(b); stored != nil && !b.Rewrite && !b.Shared {
			*place = stored
			continue
		}
		stateForBucket := i >= len(others) && us.store.copies != nil
		if len(b.Data) <= min(inlineLimit, room) && !stateForBucket {
			room -= len(b.Data)
			continue
		}
		u, err := us.begin(ctx, b)
		if err != nil {
			return err
		}
		*place = u.stored
		if b.Rewrite {
			replaceCopies(r, u.stored)
		}
	}
	return nil
}

// replaceCopies makes all of a record's references to some content refer to its new chunks.
func replaceCopies(r *record.Record, rewritten *blob.Blob) {
	for _, place := range r.Blobs() {
		if (*place).Data == nil && blob.Same(*place, rewritten) {
			*place = rewritten
		}
	}
}

func (us *uploads) begin(ctx context.Context, b *blob.Blob) (u *upload, err error) {
	if u := us.byDigest[b.Digest]; u != nil {
		return u, nil
	}
	u = &upload{data: b.Data, begun: time.Now()}
	u.stored = &blob.Blob{Digest: b.Digest, Size: len(b.Data), Shared: b.Shared, ID: newID(), Chunks: (len(b.Data) + chunkSize - 1) / chunkSize}
	if b.Shared {
		if u.stored.ID, err = us.store.index.take(ctx, b); err != nil {
			return nil, err
		}
	}
	for n := range u.stored.Chunks {
		var present bool
		if b.Shared {
			if present, err = us.store.chunks.has(ctx, chunkKey{u.stored.ID, n}); err != nil {
				return nil, err
			}
		}
		if !present {
			u.missing = append(u.missing, n)
		}
	}
	us.byDigest[b.Digest] = u
	return u, nil
}

// complete reports whether some blobs have no chunk left to be written.
func (us *uploads) complete(blobs chunkedBlobs) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Values(us.byDigest)), func(u *upload) bool { return blobs[u.stored.ID] != nil && len(u.missing) > 0 })
}

// bytesForSecrets returns how much is still to be written to Secrets for some blobs.
func (us *uploads) bytesForSecrets(blobs chunkedBlobs) int {
	size := 0
	for _, u := range us.byDigest {
		if blobs[u.stored.ID] != nil && us.store.copies == nil {
			for _, n := range u.missing {
				size += len(u.chunk(n))
			}
		}
	}
	return size
}

// write writes the chunks that some blobs still lack. It calls wait with the size of each first.
func (us *uploads) write(ctx context.Context, blobs chunkedBlobs, wait func(size int) error) error {
	for _, u := range us.byDigest {
		for blobs[u.stored.ID] != nil && len(u.missing) > 0 {
			n := u.missing[0]
			if err := wait(len(u.chunk(n))); err != nil {
				return err
			}
			if err := us.store.chunks.put(ctx, chunkKey{u.stored.ID, n}, u.chunk(n), us.owner); err != nil {
				return err
			}
			u.missing = u.missing[1:]
		}
	}
	return nil
}

// dropExpired forgets the uploads whose chunks Collect may have taken for garbage, and reports
// whether there were any. Their chunks are left to Collect, since a lost reply may hide that a head names them.
func (us *uploads) dropExpired() bool {
	count := len(us.byDigest)
	maps.DeleteFunc(us.byDigest, func(_ string, u *upload) bool { return time.Since(u.begun) > trustFor })
	return len(us.byDigest) < count
}

// written returns the blobs of which at least one chunk has been written.
func (us *uploads) written() chunkedBlobs {
	blobs := chunkedBlobs{}
	for _, u := range us.byDigest {
		if len(u.missing) < u.stored.Chunks {
			blobs[u.stored.ID] = u.stored
		}
	}
	return blobs
}
