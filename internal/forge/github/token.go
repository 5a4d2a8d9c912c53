package github

import (
	"context"
	"errors"
)

// Token implements forge.TokenSource.
func (c *client) Token(ctx context.Context) (string, error) {
	if c.app == nil {
		return "", errors.New("the Secret is not a GitHub App's")
	}
	return c.app.token(ctx)
}
