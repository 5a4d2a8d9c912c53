package store

import (
	"errors"
	"testing"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
)

func TestContentOfAnySizeComesBack(t *testing.T) {
	b := newBench(t, db)
	for _, c := range []struct{ size, chunks int }{
		{0, 0}, {inlineLimit / 2, 0}, {inlineLimit, 1}, {chunkSize, 2}, {3 << 20, 4}, {1, 0},
	} {
		content := noise(1, c.size)
		b.setFiles(db, blob.Of(content))
		b.wantFiles(db, content)
		// This also shows that the chunks of what was replaced have gone.
		b.wantSecrets(kindChunk, c.chunks)
	}
}

func TestAFailedChunkLeavesTheEarlierStateWholeAndIsRetried(t *testing.T) {
	for name, fault := range map[string]func(send func() error) error{
		"the request is lost": func(func() error) error { return errOutage },
		"the reply is lost":   func(send func() error) error { return errors.Join(send(), errOutage) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, db)
			earlier, later := noise(1, 3<<20), noise(2, 3<<20)
			b.setFiles(db, blob.Of(earlier))

			retries := 0
			b.OnRetry = func(_ record.Key, err error) {
				retries++
				wantError(t, err, errOutage)
				b.otherProcess().wantFiles(db, earlier)
			}
			b.tap.once("create", "-2", fault)
			b.setFiles(db, blob.Of(later))
			if retries != 1 {
				t.Errorf("there were %d retries, want one", retries)
			}
			b.wantFiles(db, later)
			b.wantSecrets(kindChunk, 4)
		})
	}
}

func TestSharedContentIsStoredOnceAndOutlastsEitherUser(t *testing.T) {
	b := newBench(t, db, cache)
	content := noise(1, 2*inlineLimit)
	first := b.setFiles(db, shared(content))
	b.otherProcess().setFiles(cache, shared(content))
	b.wantSecrets(kindChunk, 1)
	must(t, b.Delete(t.Context(), first))
	b.wantFiles(cache, content)
}

func TestEqualPrivateContentIsEachRecordsOwn(t *testing.T) {
	b := newBench(t, db, cache)
	content := noise(1, 2*inlineLimit)
	b.setFiles(db, blob.Of(content))
	b.setFiles(cache, blob.Of(content))
	b.setFiles(db, nil)
	b.wantFiles(cache, content)
}

func TestContentStaysForAsLongAsAnyFieldHoldsIt(t *testing.T) {
	b := newBench(t, db)
	content := noise(1, 2*inlineLimit)
	inHand := blob.Of(content)
	b.change(db, func(r *record.Record) { r.Outputs, r.Journal = inHand, inHand })
	if inHand.Data == nil || inHand.ID != "" {
		t.Error("the caller's blob was changed")
	}
	b.change(db, func(r *record.Record) { r.Files, r.Outputs, r.Journal = r.Outputs, nil, nil })
	b.wantFiles(db, content)
	b.wantSecrets(kindChunk, 1)
}

// One pod replaces content while another, which is taking over, puts it back.
func TestDroppingChunksSparesAnotherWritersCopy(t *testing.T) {
	b := newBench(t, db)
	content := noise(1, 2*inlineLimit)
	b.setFiles(db, blob.Of(content))
	b.tap.once("delete", "", func(send func() error) error {
		b.otherProcess().setFiles(db, blob.Of(content))
		return send()
	})
	b.setFiles(db, nil)
	b.wantFiles(db, content)
}

func TestDamagedOrMissingContentIsAnError(t *testing.T) {
	b := newBench(t, db)
	stored := b.setFiles(db, blob.Of(noise(1, chunkSize+inlineLimit))).Files
	last := chunkName(stored.ID, 1)
	chunk, err := b.read(t.Context(), last)
	must(t, err)
	whole := chunk.Data[dataKey]

	for _, damaged := range [][]byte{nil, whole[:len(whole)-1], noise(2, len(whole))} {
		b.overwrite(last, kindChunk, damaged)
		_, err = blob.Read(t.Context(), b, stored)
		wantError(t, err, blob.ErrDamaged)
	}
	must(t, api.Delete(t.Context(), b.secret(last, kindChunk, nil)))
	_, err = blob.Read(t.Context(), b, stored)
	wantError(t, err, ErrUnreadable)
}

func TestRewritingContentMendsItsChunks(t *testing.T) {
	for name, spoil := range map[string]func(b *bench, chunk string){
		"missing": func(b *bench, chunk string) { must(b.t, api.Delete(b.t.Context(), b.secret(chunk, kindChunk, nil))) },
		"damaged": func(b *bench, chunk string) { b.overwrite(chunk, kindChunk, []byte("damaged")) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, db)
			content := noise(1, 2*inlineLimit)
			spoil(b, chunkName(b.setFiles(db, blob.Of(content)).Files.ID, 0))
			again := blob.Of(content)
			again.Rewrite = "nonce"
			b.setFiles(db, again)
			b.wantFiles(db, content)
		})
	}
}

func TestAReaderThatACommitOvertakesIsNotToldOfDamage(t *testing.T) {
	b := newBench(t, db)
	replaced := b.setFiles(db, blob.Of(noise(1, 2*inlineLimit))).Files
	current := b.setFiles(db, blob.Of(noise(2, 2*inlineLimit))).Files
	_, err := blob.Read(t.Context(), b.Loader(db), replaced)
	wantError(t, err, ErrChanged)

	must(t, api.Delete(t.Context(), b.secret(chunkName(current.ID, 0), kindChunk, nil)))
	_, err = blob.Read(t.Context(), b.Loader(db), current)
	wantError(t, err, ErrUnreadable)
}
