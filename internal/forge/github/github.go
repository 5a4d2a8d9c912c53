// Package github is a forge.Client for GitHub and GitHub Enterprise.
package github

import (
	"context"
	"errors"
	"fmt"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/rest"
)

const (
	perPage = 100

	// maxOthers bounds the lists of statuses, reactions and pushes.
	maxOthers = 1000
)

type client struct {
	api         *gh.Client
	owner, name string

	// app is nil if the Secret has a token.
	app *app
}

// New returns a client, and makes no request.
func New(cfg forge.Config) (forge.Client, error) {
	api, owner, name, err := locate(cfg)
	if err != nil {
		return nil, err
	}
	c := &client{owner: owner, name: name}
	login := bearer(nil)
	if hasApp(cfg) {
		if c.app, err = newApp(cfg, api, owner, name); err != nil {
			return nil, err
		}
		login.Token, login.Refused = c.app.token, c.app.forget
	} else if login.Token, err = rest.Token(cfg); err != nil {
		return nil, fmt.Errorf("%w, or a GitHub App's %q and %q", err, forge.KeyAppID, forge.KeyAppPrivateKey)
	}
	if c.api, err = newAPI(cfg, api, login); err != nil {
		return nil, err
	}
	return c, nil
}

func locate(cfg forge.Config) (api, owner, name string, err error) {
	repo, api, err := cfg.Addresses()
	if err != nil {
		return "", "", "", err
	}
	if len(repo.Path) != 2 {
		return "", "", "", errors.New("the address of a repository on GitHub has the path OWNER/NAME, and no more")
	}
	_, host, _ := strings.Cut(repo.Site(), "://")
	switch {
	case api != "":
	case host == "github.com", host == "www.github.com", host == "ssh.github.com":
		api = "https://api.github.com"
	case strings.HasSuffix(host, ".ghe.com"):
		api = "https://api." + host
	default:
		api = repo.Site() + "/api/v3"
	}
	return api, repo.Path[0], repo.Path[1], nil
}

func bearer(token func(context.Context) (string, error)) rest.Login {
	return rest.Login{Header: "Authorization", Prefix: "Bearer ", Token: token}
}

func newAPI(cfg forge.Config, api string, login rest.Login) (*gh.Client, error) {
	httpClient, err := rest.NewClient(cfg, api, login)
	if err != nil {
		return nil, err
	}
	return gh.NewClient(gh.WithHTTPClient(httpClient), gh.WithURLs(&api, nil), gh.WithDisableRateLimitCheck())
}

// paged makes a Pager. It also asks for the next page after a full page with no link, because the
// full page may come from the cache, and an ETag covers only a page's items.
func paged[T any](list func(gh.ListOptions) ([]*T, *gh.Response, error)) rest.Pager[T] {
	return func(page int) ([]*T, bool, error) {
		items, resp, err := list(gh.ListOptions{Page: page, PerPage: perPage})
		return items, err == nil && (resp.NextPage != 0 || len(items) == perPage), err
	}
}

func (c *client) Repository(ctx context.Context) (forge.Repository, error) {
	r, _, err := c.api.Repositories.Get(ctx, c.owner, c.name)
	if err == nil && r.GetHTMLURL() == "" {
		err = rest.ErrNotAPI
	}
	if err != nil {
		return forge.Repository{}, rest.Explain("read the repository "+c.owner+"/"+c.name, err)
	}
	return forge.Repository{WebURL: r.GetHTMLURL(), HTTPURL: r.GetCloneURL(), SSHURL: r.GetSSHURL(), DefaultBranch: r.GetDefaultBranch()}, nil
}

func (c *client) Self(ctx context.Context) (forge.User, error) {
	name := "" // No name means the token's own account.
	if c.app != nil {
		var err error
		if name, err = c.app.bot(ctx); err != nil {
			return forge.User{}, err
		}
	}
	u, _, err := c.api.Users.Get(ctx, name)
	if err == nil && u.GetID() == 0 {
		err = rest.ErrNotAPI
	}
	return user(u), rest.Explain("read the credentials' account", err)
}

func user(u *gh.User) forge.User { return forge.User{ID: u.GetID(), Name: u.GetLogin()} }

func (c *client) CanWrite(ctx context.Context, u forge.User) (bool, error) {
	if u.ID <= 0 || u.Name == "" {
		return false, nil
	}
	level, _, err := c.api.Repositories.GetPermissionLevel(ctx, c.owner, c.name, u.Name)
	if rest.Missing(err) {
		return false, nil
	}
	if err != nil {
		return false, rest.Explain("read the permissions of "+u.Name, err)
	}
	// The maintain role is reported as write, and triage as read.
	return level.GetUser().GetID() == u.ID && (level.GetPermission() == "write" || level.GetPermission() == "admin"), nil
}

func (c *client) SetStatus(ctx context.Context, pr forge.PullRequest, s forge.Status) error {
	s = s.Fitted()
	latest, _, err := rest.Take(maxOthers, paged(func(page gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		combined, resp, err := c.api.Repositories.GetCombinedStatus(ctx, c.owner, c.name, pr.Head, &page)
		return rest.Value(combined).Statuses, resp, err
	}))
	if err != nil {
		return rest.Explain("read the commit's statuses", err)
	}
	for _, shown := range latest {
		if s == (forge.Status{Context: shown.GetContext(), State: forge.State(shown.GetState()), Description: shown.GetDescription(), URL: shown.GetTargetURL()}) {
			return nil
		}
	}
	status := gh.RepoStatus{Context: &s.Context, State: new(string(s.State)), Description: &s.Description}
	if s.URL != "" {
		status.TargetURL = &s.URL
	}
	_, _, err = c.api.Repositories.CreateStatus(ctx, c.owner, c.name, pr.Head, status)
	return rest.Explain("set the commit's status", err)
}
