// Package store keeps records, states and saved plans.
//
// A record is one Secret, its head. Content too large for the head goes into immutable chunks, which
// are Secrets too, or objects in a bucket. The chunks are written first, so that one compare-and-swap
// of the head commits everything or nothing.
//
// etcd serves the whole cluster, and keeps every write until it is compacted. So the store has a quota
// on what it holds in Secrets (quota.go), paces what it writes (pace.go), and never writes a chunk twice.
package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/bucket"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
)

// Trying again does not fix these errors.
var (
	ErrNotFound   = errors.New("the store has no such record")
	ErrUnreadable = errors.New("the store's content is unreadable")
)

// IsDamage reports whether an error means that stored content is lost or damaged, as opposed to
// being out of reach for the moment.
func IsDamage(err error) bool {
	return errors.Is(err, ErrUnreadable) || errors.Is(err, blob.ErrDamaged)
}

// Reserved reports whether a Secret's name is one that only the store may use.
func Reserved(name string) bool { return strings.HasPrefix(name, NamePrefix) }

// Options configure a Store. The zero value keeps everything in Secrets, with no limits.
type Options struct {
	// Quota is how many bytes the store may hold in Secrets. Zero means any number, at any pace.
	Quota int

	// Bucket, if it is set, takes the chunks, and a copy of each head.
	Bucket *bucket.Bucket

	// OnRetry, if it is set, is told why a commit has to be tried again.
	OnRetry func(record.Key, error)
}

// A Store keeps records in one namespace.
type Store struct {
	secrets   *secrets
	heads     heads
	chunks    chunkStore
	index     sharedIndex
	quota     *quota
	pacer     *pacer
	collector *collector
	onRetry   func(record.Key, error)

	// copies is nil if there is no bucket.
	copies *headCopies
}

// New returns a store. The client must not read from a cache.
func New(c client.Client, namespace string, o Options) *Store {
	secrets := &secrets{client: c, namespace: namespace, ledger: newLedger()}
	s := &Store{
		secrets: secrets, heads: heads{secrets: secrets, hasBucket: o.Bucket != nil}, chunks: secretChunks{secrets}, index: sharedIndex{secrets},
		pacer: newPacer(o.Quota), onRetry: o.OnRetry,
	}
	if o.Bucket != nil {
		s.chunks, s.copies = movingChunks{from: s.chunks, to: bucketChunks{o.Bucket}}, &headCopies{bucket: o.Bucket, newest: map[string]copyName{}}
	}
	s.collector = &collector{store: s}
	s.quota = &quota{store: s, bytes: o.Quota, reserved: map[string]int{}}
	return s
}

// Get returns a record, or ErrNotFound.
func (s *Store) Get(ctx context.Context, k record.Key) (*record.Record, error) {
	return s.ByID(ctx, k.ID())
}

// ByID is like Get, but takes the ID of a key.
func (s *Store) ByID(ctx context.Context, id string) (*record.Record, error) {
	r, _, err := s.read(ctx, id)
	if errors.Is(err, ErrNotFound) && s.copies != nil {
		// A Workspace that took itself for new would build everything again.
		if err := s.copies.checkNoneWorthRestoring(ctx, id); err != nil {
			return nil, err
		}
	}
	return r, err
}

// read returns a record with its head. It refuses a head that is older than its copy in the bucket, as after
// a restore of etcd. A run would build again what has been built since, and its commit would replace that copy.
func (s *Store) read(ctx context.Context, id string) (*record.Record, *corev1.Secret, error) {
	r, head, err := s.heads.get(ctx, id)
	if err != nil || s.copies == nil {
		return r, head, err
	}
	newest, err := s.copies.newestOf(ctx, r)
	if err == nil && newest.generation > r.Generation {
		// Most likely a commit has come in between.
		r, head, err = s.heads.get(ctx, id)
	}
	if err != nil {
		return nil, nil, err
	}
	if own := copyNameOf(r); own.incarnation == newest.incarnation && own.generation < newest.generation {
		return nil, nil, fmt.Errorf("%w: Secret %s/%s is older than its copy in the bucket. Have an administrator run provider restore-store", ErrUnreadable, head.Namespace, head.Name)
	}
	return r, head, nil
}

// Create stores an empty record that belongs to owner.
func (s *Store) Create(ctx context.Context, k record.Key, owner record.Owner) (*record.Record, error) {
	r := &record.Record{Format: Format, Key: k, Owner: &owner, Salt: []byte(rand.Text()), InBucket: s.copies != nil}
	return r, s.heads.create(ctx, r)
}

// Delete removes a record, unless it has changed since it was read.
func (s *Store) Delete(ctx context.Context, r *record.Record) error {
	if s.copies != nil {
		// A copy that outlived its head would look like a record that the cluster has lost.
		if err := s.copies.removeAll(ctx, r); err != nil {
			return fmt.Errorf("cannot delete a record: %w", err)
		}
	}
	if err := s.secrets.delete(ctx, headName(r.Key), r.ResourceVersion); err != nil && !kerrors.IsNotFound(err) {
		return fmt.Errorf("cannot delete a record: %w", err)
	}
	deleteChunks(ctx, s.chunks, chunkedBlobsOf(r))
	return nil
}

// Bytes returns the size of all that the store holds in Secrets, garbage included, for each tenant.
// What other processes write is counted from the next Collect on.
func (s *Store) Bytes() map[string]int { return s.secrets.ledger.byTenant() }

// Hurry ends the pacing of writes. A process that is about to exit has to commit what it holds.
func (s *Store) Hurry() { s.pacer.stop() }
