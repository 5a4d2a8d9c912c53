package forgetest_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/forgetest"
	"github.com/provideriac/provider-iac/test/origin"
)

// A gitea is a real Gitea server, with the same accounts as a Fake. Each push starts several
// processes, so the tests share one repository and reuse its branches.
type gitea struct {
	*origin.Gitea

	owner      *origin.GiteaUser
	users      map[string]*origin.GiteaUser
	token      string
	repo, fork *origin.GiteaRepo
	spare      []branch
}

type branch struct {
	repo       *origin.GiteaRepo
	name, head string
	changes    []forgetest.Change
}

func newGitea(t *testing.T) *gitea {
	g := &gitea{Gitea: origin.NewGitea(t), users: map[string]*origin.GiteaUser{}}
	g.owner = g.NewUser("platform")
	g.repo = g.owner.NewRepo("modules")
	g.repo.Commit(map[string]string{"old.tf": "# It is renamed.\n"})
	for _, name := range []string{forgetest.Bot, forgetest.Writer, forgetest.Reader, forgetest.Stranger} {
		g.users[name] = g.NewUser(name)
	}
	for name, permission := range map[string]string{forgetest.Bot: "write", forgetest.Writer: "write", forgetest.Reader: "read"} {
		g.repo.Collaborator(g.users[name], permission)
	}
	// Only the tests of teams need read:organization.
	g.token = g.users[forgetest.Bot].NewToken("write:repository", "write:issue", "read:user", "read:organization")
	return g
}

type giteaPeople struct {
	*gitea

	t      *testing.T
	front  *forgetest.Front
	opened map[int64]*branch
}

func (g *gitea) site(t *testing.T, repo *origin.GiteaRepo) *site {
	front := forgetest.NewProxy(t, g.URL, g.Client)
	p := &giteaPeople{gitea: g, t: t, front: front, opened: map[int64]*branch{}}
	t.Cleanup(func() {
		for _, number := range slices.Sorted(maps.Keys(p.opened)) {
			p.Close(number)
		}
	})
	s := &site{people: p, Front: front, config: forge.Config{
		Kind: forge.Gitea, Repository: repo.URL(), APIURL: front.URL + "/api/v1",
		Secret: map[string][]byte{forge.KeyToken: []byte(g.token), forge.KeyCA: []byte(front.CA)},
	}}
	s.client = s.restart(t)
	return s
}

func (g *giteaPeople) open(fork bool, changes ...forgetest.Change) (int64, string) {
	from := g.repo
	if fork {
		if g.fork == nil {
			g.fork = g.repo.Fork(g.users[forgetest.Reader])
		}
		from = g.fork
	}
	b := g.branch(from, changes)
	number := g.repo.Propose(from, b.name).Number
	g.opened[number] = &b
	return number, b.head
}

func (g *giteaPeople) branch(repo *origin.GiteaRepo, changes []forgetest.Change) branch {
	if i := slices.IndexFunc(g.spare, func(b branch) bool { return b.repo == repo && slices.Equal(b.changes, changes) }); i >= 0 {
		b := g.spare[i]
		g.spare = slices.Delete(g.spare, i, i+1)
		return b
	}
	b, files := branch{repo: repo, name: rand.Text(), changes: changes}, map[string]string{}
	for _, c := range changes {
		if c.From == "" {
			files[c.Path] = fmt.Sprintln("#", b.name, c.Path)
		}
	}
	b.head = repo.Branch(b.name, files)
	for _, c := range changes {
		if c.From != "" {
			b.head = repo.MoveOn(b.name, c.From, c.Path)
		}
	}
	return b
}

func (g *giteaPeople) push(number int64, path string) string {
	return g.move(number, path, (*origin.GiteaRepo).CommitOn)
}

func (g *giteaPeople) forcePush(number int64, path string) string {
	return g.move(number, path, (*origin.GiteaRepo).ForcePush)
}

func (g *giteaPeople) move(number int64, path string, push func(*origin.GiteaRepo, string, map[string]string) string) string {
	b := g.opened[number]
	b.head, b.changes = push(b.repo, b.name, map[string]string{path: "# pushed"}), nil
	g.repo.Pull(number).AwaitPush(b.head)
	return b.head
}

func (g *giteaPeople) Close(number int64) {
	g.repo.Pull(number).Close()
	g.spare = append(g.spare, *g.opened[number])
	delete(g.opened, number)
}

func (g *giteaPeople) DeleteFork(number int64) {
	g.fork.Delete()
	g.fork = nil
	delete(g.opened, number)
}

func (g *giteaPeople) statuses(commit string) (statuses []forge.Status) {
	for _, s := range g.repo.Statuses(commit) {
		statuses = append(statuses, forge.Status{Context: s.Context, State: forge.State(s.State), Description: s.Description, URL: s.URL})
	}
	return statuses
}

func (g *giteaPeople) react(number, id int64, user, name string) {
	g.repo.Pull(number).React(g.users[user], id, name)
}

// smallPages makes Gitea page as if its MAX_RESPONSE_ITEMS were 1.
func (g *giteaPeople) smallPages() int {
	g.front.Fail(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "limit=50", "limit=1", 1)
		next.ServeHTTP(w, r)
	})
	return 2
}

func (g *giteaPeople) Comment(number int64, user, body string) int64 {
	return g.repo.Pull(number).Comment(g.users[user], body)
}

func (g *giteaPeople) reactions(number, id int64) []string { return g.repo.Pull(number).Reactions(id) }

func (g *giteaPeople) DeleteComment(number, id int64) { g.repo.Pull(number).DeleteComment(id) }
func (g *giteaPeople) Webhook(url, secret string)     { g.t.Cleanup(g.repo.Webhook(url, secret, "json")) }

func (g *giteaPeople) PushBranch(branch string) {
	g.repo.CommitOn(branch, map[string]string{"pushed.tf": "# pushed"})
}
