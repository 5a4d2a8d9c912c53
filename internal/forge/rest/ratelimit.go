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

	// maxWait is the longest rate-limit window of any forge. It caps how long a wrong header can stop
	// polling.
	maxWait = time.Hour
)

// checkRateLimit returns an error while a rate limit lasts.
func (t *transport) checkRateLimit() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.now().Before(t.until) {
		return &Error{cause: &forge.RateLimitError{Until: t.until}}
	}
	return nil
}

// startRateLimit stops requests for as long as the response's headers ask, and returns the error.
func (t *transport) startRateLimit(header http.Header) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.now()
	if until := now.Add(min(max(retryDelay(header, now), time.Second), maxWait)); until.After(t.until) {
		t.until = until
	}
	return &Error{cause: &forge.RateLimitError{Until: t.until}}
}

// isRateLimit reports whether a response means a rate limit. GitHub often answers those with 403, as
// it does for a missing permission.
func isRateLimit(r reply, message string) bool {
	return r.status == http.StatusTooManyRequests || r.status == http.StatusForbidden &&
		(quotaExhausted(r.header) || r.header.Get("Retry-After") != "" || strings.Contains(strings.ToLower(message), "rate limit"))
}

func quotaExhausted(header http.Header) bool {
	return cmp.Or(header.Get("X-Ratelimit-Remaining"), header.Get("Ratelimit-Remaining")) == "0"
}

// retryDelay returns how long the headers ask to wait. It uses the server's clock, which may differ
// from the provider's clock.
func retryDelay(header http.Header, now time.Time) time.Duration {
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
	if at, err := strconv.ParseInt(reset, 10, 64); err == nil && quotaExhausted(header) {
		return time.Unix(at, 0).Sub(now)
	}
	return defaultWait
}
