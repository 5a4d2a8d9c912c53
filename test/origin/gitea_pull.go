package origin

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// A GiteaPull is a pull request.
type GiteaPull struct {
	Number int64

	repo *GiteaRepo
}

// Propose opens a pull request for main from a branch of from, which is r or a fork of it.
func (r *GiteaRepo) Propose(from *GiteaRepo, branch string) *GiteaPull {
	r.owner.forge.tb.Helper()
	return r.ProposeFor("main", from, branch)
}

// ProposeFor is Propose for any base branch.
func (r *GiteaRepo) ProposeFor(base string, from *GiteaRepo, branch string) *GiteaPull {
	r.owner.forge.tb.Helper()
	if from != r {
		branch = from.owner.Name + ":" + branch
	}
	return r.Pull(int64(from.owner.call(http.MethodPost, r.api("/pulls"), fmt.Sprintf(`{"title":"Change","base":%q,"head":%q}`, base, branch)).Number))
}

// Pull returns a pull request that exists.
func (r *GiteaRepo) Pull(number int64) *GiteaPull { return &GiteaPull{Number: number, repo: r} }

// AwaitPush waits until the pull request includes a pushed commit. Gitea updates pull requests in the background.
func (p *GiteaPull) AwaitPush(commit string) {
	p.repo.owner.forge.tb.Helper()
	type event struct {
		Type string `json:"type"`
		Body string `json:"body"`
	}
	p.await("record "+commit, func() bool {
		return slices.ContainsFunc(callAs[[]event](p.repo.owner, http.MethodGet, p.api("issues", "/timeline"), ""), func(e event) bool {
			return e.Type == "pull_push" && strings.Contains(e.Body, commit+`"]`)
		})
	})
}

// Merge merges the pull request, once Gitea has found it to be mergeable.
func (p *GiteaPull) Merge() {
	tb := p.repo.owner.forge.tb
	tb.Helper()
	p.await("merge", func() bool {
		status, answer := p.repo.owner.send(http.MethodPost, p.api("pulls", "/merge"), `{"Do":"merge"}`)
		if status != http.StatusOK && !strings.Contains(string(answer), "try again later") {
			tb.Fatalf("cannot merge pull request %d: status %d: %s", p.Number, status, answer)
		}
		return status == http.StatusOK
	})
}

// Close closes the pull request without merging it.
func (p *GiteaPull) Close() {
	p.repo.owner.forge.tb.Helper()
	p.repo.owner.call(http.MethodPatch, p.api("pulls", ""), `{"state":"closed"}`)
}

// Retarget gives the pull request another base branch.
func (p *GiteaPull) Retarget(base string) {
	p.repo.owner.forge.tb.Helper()
	p.repo.owner.call(http.MethodPatch, p.api("pulls", ""), fmt.Sprintf(`{"base":%q}`, base))
}

// Label creates a label, and adds it to the pull request.
func (p *GiteaPull) Label(name string) {
	p.repo.owner.forge.tb.Helper()
	id := p.repo.owner.call(http.MethodPost, p.repo.api("/labels"), fmt.Sprintf(`{"name":%q,"color":"#000000"}`, name)).ID
	callAs[[]giteaReply](p.repo.owner, http.MethodPost, p.api("issues", "/labels"), fmt.Sprintf(`{"labels":[%d]}`, id))
}

// A GiteaComment is a comment on a pull request. Its times are rounded to whole seconds.
type GiteaComment struct {
	ID      int64     `json:"id"`
	Author  GiteaName `json:"user"`
	Body    string    `json:"body"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

// A GiteaName identifies the author of a comment or a reaction.
type GiteaName struct {
	Name string `json:"login"`
}

// Comment adds a comment, and returns its ID.
func (p *GiteaPull) Comment(by *GiteaUser, body string) int64 {
	by.forge.tb.Helper()
	return by.call(http.MethodPost, p.api("issues", "/comments"), `{"body":`+encode(by.forge.tb, body)+`}`).ID
}

// Comments returns the pull request's comments, oldest first.
func (p *GiteaPull) Comments() []GiteaComment {
	p.repo.owner.forge.tb.Helper()
	return callAs[[]GiteaComment](p.repo.owner, http.MethodGet, p.api("issues", "/comments"), "")
}

// EditComment replaces a comment's body.
func (p *GiteaPull) EditComment(by *GiteaUser, id int64, body string) {
	by.forge.tb.Helper()
	by.call(http.MethodPatch, p.comment(id), `{"body":`+encode(by.forge.tb, body)+`}`)
}

// DeleteComment removes anyone's comment.
func (p *GiteaPull) DeleteComment(id int64) {
	p.repo.owner.forge.tb.Helper()
	p.repo.owner.call(http.MethodDelete, p.comment(id), "")
}

// React adds a reaction, such as eyes, to a comment.
func (p *GiteaPull) React(by *GiteaUser, id int64, reaction string) {
	by.forge.tb.Helper()
	by.call(http.MethodPost, p.comment(id)+"/reactions", fmt.Sprintf(`{"content":%q}`, reaction))
}

// Reactions returns the reactions to a comment, each as USER:REACTION.
func (p *GiteaPull) Reactions(id int64) (reactions []string) {
	p.repo.owner.forge.tb.Helper()
	type reaction struct {
		User    GiteaName `json:"user"`
		Content string    `json:"content"`
	}
	for _, r := range callAs[[]reaction](p.repo.owner, http.MethodGet, p.comment(id)+"/reactions", "") {
		reactions = append(reactions, r.User.Name+":"+r.Content)
	}
	return reactions
}

func (p *GiteaPull) api(kind, path string) string {
	return p.repo.api(fmt.Sprintf("/%s/%d%s", kind, p.Number, path))
}

func (p *GiteaPull) comment(id int64) string {
	return p.repo.api(fmt.Sprintf("/issues/comments/%d", id))
}

func (p *GiteaPull) await(what string, done func() bool) {
	tb := p.repo.owner.forge.tb
	tb.Helper()
	err := wait.PollUntilContextTimeout(tb.Context(), 100*time.Millisecond, 5*time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		tb.Fatalf("Gitea did not %s for pull request %d: %v", what, p.Number, err)
	}
}
