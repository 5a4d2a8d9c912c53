package forge

import "context"

// A TokenSource is a Client that can work without the Secret's KeyToken.
type TokenSource interface {
	// Token returns the one that it got instead. That lasts for some minutes more,
	// and opens the repository to git too.
	Token(ctx context.Context) (string, error)
}
