package store

import (
	"testing"

	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

var bucket = record.AddressClaim("bucket")

func inBucket(r *record.Record) { r.State.Location = run.Location{Backend: "s3", Address: "bucket"} }

// take returns the rival's key, or the zero key.
func (b *bench) take(c record.Claim, k record.Key) record.Key {
	b.t.Helper()
	rival, err := b.TakeClaim(b.t.Context(), c, k)
	must(b.t, err)
	if rival == nil {
		return record.Key{}
	}
	return rival.Key
}

func (b *bench) wantHolder(c record.Claim, want record.Key) {
	b.t.Helper()
	r, err := b.ClaimHolder(b.t.Context(), c)
	must(b.t, err)
	if r.Key != want {
		b.t.Fatalf("the holder is %v, want %v", r.Key, want)
	}
}

func TestAnAddressHasOneHolderUntilItLetsGo(t *testing.T) {
	for name, letGo := range map[string]func(*bench){
		"it is orphaned": func(b *bench) { b.change(db, func(r *record.Record) { r.Owner = nil }) },
		"it moves":       func(b *bench) { b.change(db, func(r *record.Record) { r.State.Location.Address = "other" }) },
		"it is deleted":  func(b *bench) { must(b.t, b.Delete(b.t.Context(), b.record(db))) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, db, cache)
			b.change(db, inBucket)
			b.change(cache, inBucket)
			b.take(bucket, db)
			b.tap.writes = 0
			if own, other := b.take(bucket, db), b.take(bucket, cache); own != (record.Key{}) || other != db || b.tap.writes != 0 {
				t.Fatalf("the rivals are %v and %v, after %d writes", own, other, b.tap.writes)
			}

			letGo(b)
			_, err := b.ClaimHolder(t.Context(), bucket)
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
			b.take(bucket, record.Key{Name: "gone"})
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
	for name, kind := range map[string]string{claimName(bucket): kindClaim, headName(db): kindHead} {
		b := newBench(t, db, cache)
		b.change(db, inBucket)
		b.take(bucket, db)
		b.overwrite(name, kind, []byte("{"))
		_, err := b.TakeClaim(t.Context(), bucket, cache)
		wantError(t, err, ErrUnreadable)
		b.DeleteUnheldClaims(t.Context(), []record.Claim{bucket})
		b.wantSecrets(kindClaim, 1)
	}
}

func TestTidyDeletesOnlyClaimsThatNothingHolds(t *testing.T) {
	b := newBench(t, db)
	claims := b.change(db, inBucket).Claims()
	for _, c := range claims {
		b.take(c, db)
	}
	b.change(db, func(r *record.Record) { r.State.Location = run.Location{} })
	b.DeleteUnheldClaims(t.Context(), claims)
	b.wantSecrets(kindClaim, 1)
	b.wantHolder(record.WorkspaceClaim("db"), db)
}
