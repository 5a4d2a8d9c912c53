package github

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	gh "github.com/google/go-github/v93/github"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/rest"
)

// tokenLife is how long an installation token is reused. It is valid for an hour, and counting from
// its arrival does not depend on GitHub's clock.
const tokenLife = 50 * time.Minute

// An app exchanges a GitHub App's private key for installation tokens.
type app struct {
	// api authenticates as the App itself.
	api         *gh.Client
	owner, name string

	// installation is 0 if it is to be looked up.
	installation int64

	mu      sync.Mutex
	current string
	expires time.Time
}

func hasApp(cfg forge.Config) bool {
	return cfg.Value(forge.KeyAppID)+cfg.Value(forge.KeyAppPrivateKey)+cfg.Value(forge.KeyInstallationID) != ""
}

func newApp(cfg forge.Config, api, owner, name string) (*app, error) {
	if cfg.Value(forge.KeyToken) != "" {
		return nil, fmt.Errorf("the Secret has both %q and a GitHub App's keys; remove one or the other", forge.KeyToken)
	}
	id := cfg.Value(forge.KeyAppID)
	if id == "" {
		return nil, fmt.Errorf("the Secret has no %q; add the GitHub App's ID under that key", forge.KeyAppID)
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(cfg.Value(forge.KeyAppPrivateKey)))
	if err != nil {
		return nil, fmt.Errorf("the Secret's %q is not an RSA private key in PEM; store the file that GitHub generated", forge.KeyAppPrivateKey)
	}
	a := &app{owner: owner, name: name}
	if text := cfg.Value(forge.KeyInstallationID); text != "" {
		a.installation, err = strconv.ParseInt(text, 10, 64)
		if err != nil || a.installation <= 0 {
			return nil, fmt.Errorf("the Secret's %q is not a positive number; correct it, or remove it to have it looked up", forge.KeyInstallationID)
		}
	}
	a.api, err = newAPI(cfg, api, bearer(func(context.Context) (string, error) {
		// GitHub allows ten minutes. The margins are for a clock that is off.
		now := time.Now()
		return jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
			Issuer: id, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
		}).SignedString(key)
	}))
	return a, err
}

// Token implements forge.TokenSource.
func (c *client) Token(ctx context.Context) (string, error) {
	if c.app == nil {
		return "", errors.New("the Secret is not a GitHub App's")
	}
	return c.app.token(ctx)
}

func (a *app) token(ctx context.Context) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Now().Before(a.expires) {
		return a.current, nil
	}
	id := a.installation
	if id == 0 { // Look it up each time, since it changes when the App is reinstalled.
		found, _, err := a.api.Apps.GetRepositoryInstallation(ctx, a.owner, a.name)
		if err != nil {
			return "", rest.Explain("find the GitHub App's installation on the repository", err)
		}
		id = found.GetID()
	}
	issued, _, err := a.api.Apps.CreateInstallationToken(ctx, id, &gh.InstallationTokenOptions{})
	if rest.Missing(err) {
		return "", fmt.Errorf("%w: the GitHub App has no installation %d; correct or remove %q", forge.ErrCredentials, id, forge.KeyInstallationID)
	}
	if err == nil && issued.GetToken() == "" {
		err = rest.ErrNotAPI
	}
	if err != nil {
		return "", rest.Explain("get a token for the GitHub App", err)
	}
	a.current, a.expires = issued.GetToken(), time.Now().Add(tokenLife)
	return a.current, nil
}

// forget drops a token that was revoked.
func (a *app) forget(token string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if token == a.current {
		a.expires = time.Time{}
	}
}

// bot returns the name of the account that the App writes as.
func (a *app) bot(ctx context.Context) (string, error) {
	self, _, err := a.api.Apps.Get(ctx, "")
	return self.GetSlug() + "[bot]", rest.Explain("read the GitHub App's name", err)
}
