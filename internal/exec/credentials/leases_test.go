package credentials

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestALeaseThroughALongRun(t *testing.T) {
	minute := ttl{Seconds: 60, Renewable: true}
	const ranOut = "In Vault, it ran out before the run ended. Give it a longer TTL and max TTL."
	for name, c := range map[string]struct {
		ttl   ttl
		renew func(age time.Duration) (ttl, error)
		want  []string
	}{
		"renewed":       {minute, func(time.Duration) (ttl, error) { return minute, nil }, nil},
		"without a TTL": {ttl{}, nil, nil},
		"not renewable": {ttl{Seconds: 60}, nil, []string{ranOut}},
		"at its max TTL": {minute, func(age time.Duration) (ttl, error) {
			return ttl{Seconds: min(60, 600-int64(age.Seconds())), Renewable: true}, nil
		}, []string{ranOut}},
		"a short outage": {minute, func(age time.Duration) (ttl, error) {
			if age < 50*time.Second {
				return ttl{}, errors.New("down")
			}
			return minute, nil
		}, []string{"Cannot renew it: down."}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var held leases
				start, revoked := time.Now(), false
				held.hold(lease{
					name: "it", ttl: c.ttl,
					renew: func(context.Context) (ttl, error) { return c.renew(time.Since(start)) },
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
