package store

import (
	"testing"

	"github.com/provideriac/provider-iac/internal/run"
)

var bucket = AddressClaim("bucket")

func inBucket(r *Record) { r.State.Location = run.Location{Backend: "s3", Address: "bucket"} }

// take returns the rival's key, or the zero key.
func (b *bench) take(c Claim, k Key) Key {
	b.t.Helper()
	rival, err := b.Take(b.t.Context(), c, k)
	if must(b.t, err); rival == nil {
		return Key{}
	}
	return rival.Key
}

func (b *bench) wantHolder(c Claim, want Key) {
	b.t.Helper()
	r, err := b.Holder(b.t.Context(), c)
	if must(b.t, err); r.Key != want {
		b.t.Fatalf("the holder is %v, want %v", r.Key, want)
	}
}

func TestAnAddressHasOneHolderUntilItLetsGo(t *testing.T) {
	for name, letGo := range map[string]func(*bench){
		"it is orphaned": func(b *bench) { b.change(db, func(r *Record) { r.Owner = nil }) },
		"it moves":       func(b *bench) { b.change(db, func(r *Record) { r.State.Location.Address = "other" }) },
		"it is deleted":  func(b *bench) { must(b.t, b.Delete(b.t.Context(), b.record(db))) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, db, cache)
			b.change(db, inBucket)
			b.change(cache, inBucket)
			b.take(bucket, db)
			b.tap.writes = 0
			if own, other := b.take(bucket, db), b.take(bucket, cache); own != (Key{}) || other != db || b.tap.writes != 0 {
				t.Fatalf("the rivals are %v and %v, after %d writes", own, other, b.tap.writes)
			}

			letGo(b)
			_, err := b.Holder(t.Context(), bucket)
			wantError(t, err, ErrNotFound)
			b.take(bucket, cache)
			b.wantHolder(bucket, cache)
		})
	}
}

func TestARaceForAClaimHasOneWinner(t *testing.T) {
	for _, verb := range []string{"create", "update"} {
		b := newBench(t, db, cache)
		b.change(db, inBucket)
		b.change(cache, inBucket)
		if verb == "update" {
			b.take(bucket, Key{Name: "gone"})
		}
		b.tap.once(verb, "", func(send func() error) error {
			b.otherProcess().take(bucket, cache)
			return send()
		})
		if rival := b.take(bucket, db); rival != cache {
			t.Errorf("the loser of the %s has the rival %v", verb, rival)
		}
		b.wantHolder(bucket, cache)
	}
}

func TestWhatCannotBeReadIsNotTakenForFree(t *testing.T) {
	for name, kind := range map[string]string{bucket.name(): kindClaim, headName(db): kindHead} {
		b := newBench(t, db, cache)
		b.change(db, inBucket)
		b.take(bucket, db)
		b.overwrite(name, kind, []byte("{"))
		_, err := b.Take(t.Context(), bucket, cache)
		wantError(t, err, ErrUnreadable)
		b.Tidy(t.Context(), []Claim{bucket})
		b.wantSecrets(kindClaim, 1)
	}
}

func TestTidyDeletesOnlyClaimsThatNothingHolds(t *testing.T) {
	b := newBench(t, db)
	claims := b.change(db, inBucket).Claims()
	for _, c := range claims {
		b.take(c, db)
	}
	b.change(db, func(r *Record) { r.State.Location = run.Location{} })
	b.Tidy(t.Context(), claims)
	b.wantSecrets(kindClaim, 1)
	b.wantHolder(WorkspaceClaim("db"), db)
}
