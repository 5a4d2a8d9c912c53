package forgetest_test

import (
	"strings"
	"testing"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/connect"
	"github.com/provideriac/provider-iac/internal/forge/forgetest"
)

func testGiteaTeams(t *testing.T, g *gitea) {
	repo := g.owner.NewOrgRepo("acme", "modules")
	s := g.site(t, repo)
	user := func(token string) forge.User {
		return must(must(connect.New(s.with(forge.KeyToken, token)))(t).Self(t.Context()))(t)
	}
	bot, writer, reader := g.users[forgetest.Bot], g.users[forgetest.Writer], g.users[forgetest.Reader]
	canWrite := func(token string) (bool, error) { return s.client.CanWrite(t.Context(), user(token)) }

	repo.Team("writers", "write", bot, writer)
	equal(t, "a writing team's member", true, must(canWrite(writer.Token))(t))
	equal(t, "an owner", true, must(canWrite(g.owner.Token))(t))
	equal(t, "an outsider", false, must(canWrite(reader.Token))(t))

	// Now a reader can be assigned too, and only an administrator can tell for sure.
	repo.Team("readers", "read", reader)
	equal(t, "a writing team's member, beside readers", true, must(canWrite(writer.Token))(t))
	is(t, second(canWrite(reader.Token)), forge.ErrForbidden)
	repo.Collaborator(bot, "admin")
	equal(t, "a reading team's member", false, must(canWrite(reader.Token))(t))
	equal(t, "a writing team's member, to an administrator", true, must(canWrite(writer.Token))(t))
	equal(t, "an owner, to an administrator", true, must(canWrite(g.owner.Token))(t))
}

func testGiteaPeculiar(t *testing.T, g *gitea) {
	s, repo := g.site(t, g.repo), g.repo
	head := repo.Push(g.users[forgetest.Reader], "HEAD:refs/for/main/topic", map[string]string{"main.tf": "# by a reader"})
	open := must(s.client.PullRequests(t.Context()))(t)
	if len(open) != 1 {
		t.Fatalf("got the pull requests %v", open)
	}
	pr, pull := open[0], repo.Pull(open[0].Number)
	if !pr.Fork || pr.Head != head {
		t.Errorf("a reader's pull request with no branch is %+v, want a fork at %s", pr, head)
	}
	pull.Label("infra")
	equal(t, "head after a label", head, must(s.client.HeadWhen(t.Context(), pr, s.say(t, pr.Number, forgetest.Writer, "!replan")))(t))

	narrow := must(connect.New(s.with(forge.KeyToken, g.users[forgetest.Bot].NewToken("read:repository"))))(t)
	err := second(narrow.CreateComment(t.Context(), pr.Number, "text"))
	is(t, err, forge.ErrForbidden)
	if !strings.Contains(err.Error(), "write:issue") {
		t.Errorf("the error does not name the missing scope: %v", err)
	}

	direct := s.with(forge.KeyCA, g.CA)
	direct.APIURL = ""
	client := must(connect.New(direct))(t)
	repo.Rename("renamed")
	if got := must(client.Repository(t.Context()))(t); !got.Is(repo.URL()) || !got.Is(repo.SSHURL()) {
		t.Errorf("after a rename, got %+v", got)
	}
	is(t, second(client.CreateComment(t.Context(), pr.Number, "after a rename")), nil)
	equal(t, "last comment", "after a rename", pull.Comments()[1].Body)

	s.client = client
	url, await := listen(t, s, "secret")
	t.Cleanup(repo.Webhook(url, "secret", "form"))
	pull.Merge()
	await(forge.Event{Type: forge.EventPullRequest, Number: pr.Number})
	equal(t, "pull requests after a merge", nil, must(client.PullRequests(t.Context()))(t))
}
