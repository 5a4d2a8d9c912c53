package store

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
)

// collect treats everything as old enough.
func (b *bench) collect() Usage {
	b.t.Helper()
	usage, err := b.Collect(b.t.Context(), time.Now().Add(time.Hour))
	must(b.t, err)
	return usage
}

// abandon leaves a chunk that no record needs.
func (b *bench) abandon(content []byte) {
	b.t.Helper()
	b.setFiles(db, shared(content))
	b.setFiles(db, nil)
}

func TestTheCollectorTakesOnlyOldStrays(t *testing.T) {
	b := newBench(t, db, cache)
	b.abandon(noise(1, 2*inlineLimit))
	content := noise(2, 100<<10)
	b.setFiles(db, shared(content))
	b.setFiles(cache, shared(content))
	b.change(cache, func(r *record.Record) { r.Owner = nil })
	b.take(record.WorkspaceClaim("db"), db)
	b.take(record.WorkspaceClaim("cache"), cache)
	foreign := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace, Name: "credentials"}}
	must(t, api.Create(t.Context(), foreign))

	_, err := b.Collect(t.Context(), time.Now().Add(-time.Hour))
	must(t, err)
	b.wantSecrets(kindChunk, 2)
	b.wantSecrets(kindClaim, 2)

	if usage := b.collect(); len(usage.Records) != 2 || usage.Bytes < len(content) || usage.Bytes >= 2*len(content) {
		t.Errorf("got %+v, want two records and the shared content once", usage)
	}
	b.wantSecrets(kindChunk, 1)
	b.wantSecrets(kindClaim, 1)
	b.wantFiles(cache, content)
	_, err = b.read(t.Context(), foreign.Name)
	must(t, err)
}

func TestTheCollectorSparesAChunkWhoseHeadIsAboutToBeWritten(t *testing.T) {
	b := newBench(t, db)
	content := noise(1, 2*inlineLimit)
	b.abandon(content)
	since := time.Now()
	b.tap.once("update", "", func(send func() error) error {
		_, err := b.otherProcess().Collect(t.Context(), since)
		must(t, err)
		return send()
	})
	b.setFiles(db, shared(content))
	b.wantFiles(db, content)
}

func TestTheCollectorSparesAChunkThatIsTakenUpWhileItWorks(t *testing.T) {
	b := newBench(t, db)
	content := noise(1, 2*inlineLimit)
	b.abandon(content)
	b.tap.once("delete", "", func(send func() error) error {
		b.otherProcess().setFiles(db, shared(content))
		return send()
	})
	b.collect()
	b.wantFiles(db, content)
}

func TestAnUnreadableHeadStopsTheCollector(t *testing.T) {
	b := newBench(t, db, cache)
	b.abandon(noise(1, 2*inlineLimit))
	b.setFiles(cache, blob.Of(noise(2, 2*inlineLimit)))
	b.overwrite(headName(cache), kindHead, []byte("{"))
	_, err := b.Collect(t.Context(), time.Now().Add(time.Hour))
	wantError(t, err, ErrUnreadable)
	b.wantSecrets(kindChunk, 2)
}

func TestTheCollectorReadsEveryPageOfHeads(t *testing.T) {
	keys := make([]record.Key, 201)
	last := 0
	for i := range keys {
		if keys[i] = (record.Key{Name: string(rune('一' + i))}); keys[i].ID() > keys[last].ID() {
			last = i
		}
	}
	b := newBench(t, keys...)
	content := noise(1, 2*inlineLimit)
	b.setFiles(keys[last], blob.Of(content))
	if usage := b.collect(); len(usage.Records) != len(keys) {
		t.Errorf("%d of %d records were counted", len(usage.Records), len(keys))
	}
	b.wantFiles(keys[last], content)
}
