package forge

import (
	"errors"
	"time"
)

// What a Client's errors may be. Test with errors.Is.
var (
	// ErrCredentials needs a person: the token or key is wrong, expired or revoked.
	ErrCredentials = errors.New("the forge refused the credentials")

	// ErrForbidden needs a person: the credentials lack a right.
	ErrForbidden = errors.New("the credentials lack a permission")

	// ErrNotFound is also how forges answer for what the credentials may not see.
	ErrNotFound = errors.New("not found, or hidden from these credentials")

	// ErrUnavailable may pass: a timeout, a failed connection or a server's error.
	ErrUnavailable = errors.New("the forge is unavailable")

	ErrCommentGone = errors.New("the comment was deleted")
	ErrTooMany     = errors.New("the list is too long")
	ErrStale       = errors.New("the forge describes another commit of the pull request")
	ErrHeadUnknown = errors.New("the forge has no record of the pull request's head at that time")
)

// A RateLimitError says when to come back. Until then the Client sends nothing.
type RateLimitError struct {
	Until time.Time
}

func (e *RateLimitError) Error() string {
	return "the forge's rate limit is used up until " + e.Until.UTC().Format(time.RFC3339)
}
