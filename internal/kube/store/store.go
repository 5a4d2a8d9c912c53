// Package store keeps records, states and saved plans in Secrets.
//
// A record is one Secret, its head. Content too large for the head goes into
// immutable chunks, which are written first, so that one compare-and-swap of
// the head commits everything or nothing.
package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
)

// SecretType is the type of the store's Secrets.
const SecretType corev1.SecretType = "iac.crossplane.io/store"

// Every Secret of the store has a name that starts with NamePrefix, and the label Label.
const (
	NamePrefix = "iac-store-"
	Label      = "iac.crossplane.io/store"
)

// The values of Label.
const (
	kindHead  = "head"
	kindChunk = "chunk"
	kindClaim = "claim"
)

const dataKey = "data"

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

// A Store keeps records in the Secrets of one namespace.
type Store struct {
	client    client.Client
	namespace string

	// writer is part of the names of the chunks that this process writes. No other process can
	// come to rely on those chunks, so this one may delete them as soon as it has replaced them.
	writer string

	// unneededSince holds when Collect first saw each Secret that no record needs.
	collecting    sync.Mutex
	unneededSince map[string]time.Time

	// OnRetry, if set, is told why a commit has to be tried again.
	OnRetry func(record.Key, error)
}

// New returns a store. The client must not read from a cache.
func New(c client.Client, namespace string) *Store {
	return &Store{client: c, namespace: namespace, writer: rand.Text()}
}

const headPrefix = NamePrefix + "head-"

func headName(k record.Key) string { return headPrefix + k.ID() }

func (s *Store) secret(name, kind string, data []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name, Labels: map[string]string{Label: kind}},
		Type:       SecretType,
		Data:       map[string][]byte{dataKey: data},
	}
}

func (s *Store) read(ctx context.Context, name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	err := s.client.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, secret)
	return secret, err
}

// Get returns a record, or ErrNotFound.
func (s *Store) Get(ctx context.Context, k record.Key) (*record.Record, error) {
	return s.ByID(ctx, k.ID())
}

// ByID is like Get, but takes the ID of a key.
func (s *Store) ByID(ctx context.Context, id string) (*record.Record, error) {
	r, _, err := s.get(ctx, id)
	return r, err
}

func (s *Store) get(ctx context.Context, id string) (*record.Record, *corev1.Secret, error) {
	head, err := s.read(ctx, headPrefix+id)
	if kerrors.IsNotFound(err) {
		return nil, nil, ErrNotFound
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the store: %w", err)
	}
	r, err := decode(head)
	return r, head, err
}

func decode(head *corev1.Secret) (*record.Record, error) {
	unreadable := func(why string) error {
		return fmt.Errorf("%w: Secret %s/%s %s", ErrUnreadable, head.Namespace, head.Name, why)
	}
	r := &record.Record{ResourceVersion: head.ResourceVersion}
	err := json.Unmarshal(head.Data[dataKey], r)
	switch {
	case r.Format > Format:
		return nil, unreadable(fmt.Sprintf("has format %d, and this release reads up to %d; run the newer release again", r.Format, Format))
	case err != nil || r.Format < 1 || headName(r.Key) != head.Name:
		return nil, unreadable("is damaged; restore it from a backup")
	}
	return r, nil
}

// Create stores an empty record that belongs to owner.
func (s *Store) Create(ctx context.Context, k record.Key, owner record.Owner) (*record.Record, error) {
	r := &record.Record{Format: Format, Key: k, Owner: &owner, Salt: []byte(rand.Text())}
	data, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	head := s.secret(headName(k), kindHead, data)
	// The annotations help people to find a Workspace's record.
	head.Annotations = map[string]string{"iac.crossplane.io/state": k.Tenant + "/" + k.Name, "iac.crossplane.io/scope": k.Scope}
	if err := s.client.Create(ctx, head); err != nil {
		return nil, fmt.Errorf("cannot create a record in namespace %s: %w", s.namespace, err)
	}
	r.ResourceVersion = head.ResourceVersion
	return r, nil
}

// A Change edits a record. It may be called several times, each time with a
// fresh copy. An error from it leaves the store as it was.
type Change func(*record.Record) error

// A refusal wraps an error that came from a Change, so that Commit does not retry it.
type refusal struct{ error }

// Update makes a change, or returns the first error that is not a conflict. A
// change that changes nothing writes nothing.
func (s *Store) Update(ctx context.Context, k record.Key, change Change) (*record.Record, error) {
	r, err := s.update(ctx, k, "", change)
	if refused, ok := errors.AsType[refusal](err); ok {
		return nil, refused.error
	}
	return r, err
}

// Commit makes a change exactly once, even if a reply is lost. It keeps trying for as long as ctx lasts.
func (s *Store) Commit(ctx context.Context, k record.Key, change Change) (*record.Record, error) {
	token := rand.Text()[:10]
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		r, err := s.update(ctx, k, token, change)
		if refused, ok := errors.AsType[refusal](err); ok {
			return nil, refused.error
		}
		if err == nil || errors.Is(err, ErrNotFound) || errors.Is(err, ErrUnreadable) {
			return r, err
		}
		if s.OnRetry != nil {
			s.OnRetry(k, err)
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(wait):
		}
	}
}

func (s *Store) update(ctx context.Context, k record.Key, token string, change Change) (*record.Record, error) {
	written := chunkedBlobs{}
	for {
		r, head, err := s.get(ctx, k.ID())
		if err != nil || slices.Contains(r.Commits, token) {
			return r, err
		}
		before := chunkedBlobsOf(r)
		if err := change(r); err != nil {
			return nil, refusal{err}
		}
		if err := s.writeChunks(ctx, r, before, written); err != nil {
			return nil, err
		}
		data, err := json.Marshal(r)
		if err != nil || bytes.Equal(data, head.Data[dataKey]) {
			return r, err
		}
		err = s.swap(ctx, head, r, token)
		if kerrors.IsConflict(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot write the store: %w", err)
		}
		s.deleteChunks(ctx, before, chunkedBlobsOf(r))
		return r, nil
	}
}

func (s *Store) swap(ctx context.Context, head *corev1.Secret, r *record.Record, token string) error {
	if token != "" {
		r.Commits = append([]string{token}, r.Commits[:min(len(r.Commits), 7)]...)
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	head.Data[dataKey] = data
	if err := s.client.Update(ctx, head); err != nil {
		return err
	}
	r.ResourceVersion = head.ResourceVersion
	return nil
}

// Delete removes a record, unless it has changed since it was read.
func (s *Store) Delete(ctx context.Context, r *record.Record) error {
	err := s.client.Delete(ctx, s.secret(headName(r.Key), kindHead, nil), client.Preconditions{ResourceVersion: &r.ResourceVersion})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot delete a record: %w", err)
	}
	s.deleteChunks(ctx, chunkedBlobsOf(r), nil)
	return nil
}

// Reserved reports whether a Secret's name is one that only the store may use.
func Reserved(name string) bool { return strings.HasPrefix(name, NamePrefix) }

// Format is the version of the store's layout and of the JSON of a Record and
// all that it holds. A change that an earlier release would misread needs a new
// version, a migration in decode, and a fixture in testdata.
const Format = 1
