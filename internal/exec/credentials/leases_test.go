package credentials

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestALeaseThroughALongRun(t *testing.T) {
	minute := term{Seconds: 60, Renewable: true}
	const ranOut = "In Vault, it ran out before the run ended. Give it a longer TTL and max TTL."
	for name, c := range map[string]struct {
		term  term
		renew func(age time.Duration) (term, error)
		want  []string
	}{
		"renewed":       {minute, func(time.Duration) (term, error) { return minute, nil }, nil},
		"without a TTL": {term{}, nil, nil},
		"not renewable": {term{Seconds: 60}, nil, []string{ranOut}},
		"at its max TTL": {minute, func(age time.Duration) (term, error) {
			return term{Seconds: min(60, 600-int64(age.Seconds())), Renewable: true}, nil
		}, []string{ranOut}},
		"a short outage": {minute, func(age time.Duration) (term, error) {
			if age < 50*time.Second {
				return term{}, errors.New("down")
			}
			return minute, nil
		}, []string{"Cannot renew it: down."}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var held leases
				start, revoked := time.Now(), false
				held.hold(lease{
					name: "it", term: c.term,
					renew: func(context.Context) (term, error) { return c.renew(time.Since(start)) },
					revoke: func(context.Context) error {
						revoked = true
						return nil
					},
				})
				time.Sleep(time.Hour)
				equal(t, "the warnings", held.end(), c.want)
				equal(t, "revoked", revoked, true)
			})
		})
	}
}
