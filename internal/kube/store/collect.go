package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/internal/model/record"
)

// Usage is the size of the store.
type Usage struct {
	// Records holds the ID of each record's key.
	Records map[string]bool
	Bytes   int
}

// Collect is the store's garbage collector. It deletes the chunks and claims that no record has
// needed, and no writer has touched, since a time, and it measures the rest. If any record is
// unreadable, it deletes nothing.
func (s *Store) Collect(ctx context.Context, untouchedSince time.Time) (Usage, error) {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	// The candidates are listed first. A writer touches any candidate that it starts to use after
	// that, and the deletion of that candidate then fails its precondition.
	candidates := &metav1.PartialObjectMetadataList{}
	candidates.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := s.client.List(ctx, candidates, client.InNamespace(s.namespace), client.HasLabels{Label}); err != nil {
		return Usage{}, fmt.Errorf("cannot list the store: %w", err)
	}
	needed, usage, err := s.neededSecrets(ctx)
	if err != nil {
		return Usage{}, err
	}
	var errs []error
	unneededSince := map[string]time.Time{}
	defer func() { s.unneededSince = unneededSince }()
	for _, c := range candidates.Items {
		if c.Labels[Label] == kindHead || needed[c.Name] {
			continue
		}
		// Counting from now leaves time to put back a head that was deleted by mistake.
		unneededSince[c.Name] = cmp.Or(s.unneededSince[c.Name], time.Now())
		touched, _ := time.Parse(time.RFC3339Nano, c.Annotations[annotationTouched])
		if unneededSince[c.Name].After(untouchedSince) || c.CreationTimestamp.After(untouchedSince) || touched.After(untouchedSince) {
			continue
		}
		err := s.client.Delete(ctx, s.secret(c.Name, "", nil), client.Preconditions{ResourceVersion: &c.ResourceVersion})
		if !kerrors.IsConflict(err) {
			errs = append(errs, client.IgnoreNotFound(err))
		}
	}
	return usage, errors.Join(errs...)
}

// neededSecrets returns the names of the Secrets that records need.
func (s *Store) neededSecrets(ctx context.Context) (map[string]bool, Usage, error) {
	needed := map[string]bool{}
	usage := Usage{Records: map[string]bool{}}
	for next := ""; ; {
		heads := &corev1.SecretList{}
		if err := s.client.List(ctx, heads, client.InNamespace(s.namespace), client.MatchingLabels{Label: kindHead}, client.Limit(200), client.Continue(next)); err != nil {
			return nil, usage, fmt.Errorf("cannot list the store: %w", err)
		}
		for i := range heads.Items {
			r, err := decode(&heads.Items[i])
			if err != nil {
				return nil, usage, err
			}
			usage.Records[r.Key.ID()] = true
			usage.Bytes += len(heads.Items[i].Data[dataKey]) + mark(r, needed)
		}
		next = heads.Continue
		if next == "" {
			return needed, usage, nil
		}
	}
}

// mark adds the Secrets that a record needs to a set, and returns the size of the chunks that were new to it.
func mark(r *record.Record, needed map[string]bool) int {
	for _, c := range r.Claims() {
		needed[claimName(c)] = true
	}
	size := 0
	for id, b := range chunkedBlobsOf(r) {
		if !needed[chunkName(id, 0)] {
			size += b.Size
		}
		for n := range b.Chunks {
			needed[chunkName(id, n)] = true
		}
	}
	return size
}
