package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// A Lock describes the lock that someone holds on a state.
type Lock struct {
	ID        string
	Who       string
	Operation string
	Created   time.Time
}

// LockOf returns the lock that caused an error, and whether a lock was the cause.
func LockOf(err error) (Lock, bool) {
	d, ok := Find(err, LockHeld)
	if !ok {
		return Lock{}, false
	}
	_, info, _ := strings.Cut(d.Detail, lockHeading)
	fields := map[string]string{}
	for _, m := range slices.Backward(lockField.FindAllStringSubmatch(info, -1)) {
		fields[m[1]] = m[2]
	}
	created, _ := time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", fields["Created"])
	return Lock{ID: fields["ID"], Who: fields["Who"], Operation: fields["Operation"], Created: created}, fields["ID"] != ""
}

// LeftBy reports whether a run took the lock, judging by the run's host and by when it was alive.
func (l Lock) LeftBy(s run.LockHolder) bool {
	return strings.HasSuffix(l.Who, "@"+s.Host) && !l.Created.Before(s.From) && !l.Created.After(s.Until)
}

// Held returns the error for a lock that the provider must not release by itself.
func (l Lock) Held() error {
	since := ""
	if !l.Created.IsZero() {
		since = ", since " + l.Created.UTC().Format(time.RFC3339) + " (" + time.Since(l.Created).Round(time.Second).String() + " ago)"
	}
	return run.Blockedf(reason.StateLocked, "The state is locked by %s for %s%s. If that run is dead, release the lock with a ForceUnlock action and lockID: %s",
		l.Who, strings.ToLower(strings.TrimPrefix(l.Operation, "OperationType")), since, l.ID)
}
