package rest

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/provideriac/provider-iac/internal/forge"
)

const (
	// defaultWait is what GitHub asks for when a secondary limit names no time.
	defaultWait = time.Minute

	// maxWait is the longest window of any forge. A wrong header cannot stop polls for longer.
	maxWait = time.Hour
)

// limited fails while a rate limit lasts.
func (t *transport) limited() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.now().Before(t.until) {
		return &Error{cause: &forge.RateLimitError{Until: t.until}}
	}
	return nil
}

// hold starts a rate limit.
func (t *transport) hold(header http.Header) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	if until := now.Add(min(max(wait(header, now), time.Second), maxWait)); until.After(t.until) {
		t.until = until
	}
	return &Error{cause: &forge.RateLimitError{Until: t.until}}
}

// isRateLimit tells GitHub's limits, which are often a 403, from a missing right.
func isRateLimit(r reply, message string) bool {
	return r.status == http.StatusTooManyRequests || r.status == http.StatusForbidden &&
		(usedUp(r.header) || r.header.Get("Retry-After") != "" || strings.Contains(strings.ToLower(message), "rate limit"))
}

func usedUp(header http.Header) bool {
	return cmp.Or(header.Get("X-Ratelimit-Remaining"), header.Get("Ratelimit-Remaining")) == "0"
}

// wait measures on the server's clock, which need not agree with ours.
func wait(header http.Header, now time.Time) time.Duration {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return at.Sub(now)
	}
	reset := cmp.Or(header.Get("X-Ratelimit-Reset"), header.Get("Ratelimit-Reset"))
	if at, err := strconv.ParseInt(reset, 10, 64); err == nil && usedUp(header) {
		return time.Unix(at, 0).Sub(now)
	}
	return defaultWait
}
