// Package gitea is a forge.Client for Gitea.
package gitea

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/rest"
)

const (
	// perPage is Gitea's default maximum. A server may give fewer.
	perPage = 50

	// maxOthers bounds the lists of statuses and teams.
	maxOthers = 1000
)

type client struct {
	http *http.Client

	// root is the address of the Gitea installation, without /api/v1.
	root, owner, name string
}

// New returns a client, and makes no request.
func New(cfg forge.Config) (forge.Client, error) {
	root, owner, name, err := locate(cfg)
	if err != nil {
		return nil, err
	}
	token, err := rest.Token(cfg)
	if err != nil {
		return nil, err
	}
	httpClient, err := rest.NewClient(cfg, root, rest.Login{Header: "Authorization", Prefix: "token ", Token: token})
	if err != nil {
		return nil, err
	}
	return &client{http: httpClient, root: root, owner: owner, name: name}, nil
}

func locate(cfg forge.Config) (root, owner, name string, err error) {
	repo, api, err := cfg.Addresses()
	if err != nil {
		return "", "", "", err
	}
	n := len(repo.Path) - 2
	root = strings.Join(append([]string{repo.Site()}, repo.Path[:n]...), "/")
	return cmp.Or(strings.TrimSuffix(api, "/api/v1"), root), repo.Path[n], repo.Path[n+1], nil
}

// api returns an SDK client for one call, because the SDK stores the context in its client.
func (c *client) api(ctx context.Context) *sdk.Client {
	// NewClient can fail only when it asks for the server's version, which an empty version turns
	// off.
	api, _ := sdk.NewClient(c.root, sdk.SetGiteaVersion(""), sdk.SetHTTPClient(c.http), sdk.SetContext(ctx))
	return api
}

// paged makes a Pager. It follows only the links, because Gitea returns some lists whole for any
// page.
func paged[T any](list func(sdk.ListOptions) ([]*T, *sdk.Response, error)) rest.Pager[T] {
	return func(page int) ([]*T, bool, error) {
		items, resp, err := list(sdk.ListOptions{Page: page, PageSize: perPage})
		return items, err == nil && resp.NextPage != 0, err
	}
}

func (c *client) Repository(ctx context.Context) (forge.Repository, error) {
	r, _, err := c.api(ctx).GetRepo(c.owner, c.name)
	if err == nil && r.HTMLURL == "" {
		err = rest.ErrNotAPI
	}
	if err != nil {
		return forge.Repository{}, rest.Explain("read the repository "+c.owner+"/"+c.name, err)
	}
	return forge.Repository{WebURL: r.HTMLURL, HTTPURL: r.CloneURL, SSHURL: r.SSHURL, DefaultBranch: r.DefaultBranch}, nil
}

func (c *client) Self(ctx context.Context) (forge.User, error) {
	u, _, err := c.api(ctx).GetMyUserInfo()
	if err == nil && user(u).ID == 0 {
		err = rest.ErrNotAPI
	}
	return user(u), rest.Explain("read the token's account", err)
}

func user(u *sdk.User) forge.User {
	if u == nil {
		return forge.User{}
	}
	return forge.User{ID: u.ID, Name: u.UserName}
}

func (c *client) SetStatus(ctx context.Context, pr forge.PullRequest, s forge.Status) error {
	s = s.Fitted()
	history, _, err := rest.Take(maxOthers, paged(func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		return c.api(ctx).ListStatuses(c.owner, c.name, pr.Head, sdk.ListStatusesOption{ListOptions: page})
	}))
	if err != nil {
		return rest.Explain("read the commit's statuses", err)
	}
	history = slices.DeleteFunc(history, func(old *sdk.Status) bool { return old.Context != s.Context })
	if len(history) > 0 {
		// Statuses come newest first, but in any order within a second.
		last := slices.MaxFunc(history, func(a, b *sdk.Status) int { return cmp.Compare(a.ID, b.ID) })
		if s == (forge.Status{Context: last.Context, State: forge.State(last.State), Description: last.Description, URL: last.TargetURL}) {
			return nil
		}
	}
	_, _, err = c.api(ctx).CreateStatus(c.owner, c.name, pr.Head,
		sdk.CreateStatusOption{Context: s.Context, State: sdk.StatusState(s.State), Description: s.Description, TargetURL: s.URL})
	return rest.Explain("set the commit's status", err)
}
