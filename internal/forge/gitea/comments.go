package gitea

import (
	"context"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/rest"
)

// CommentLimit is a size that all of Gitea's databases can store, and that a proxy in front of
// Gitea lets through. Gitea itself sets no limit.
func (*client) CommentLimit() forge.Limit { return forge.Limit{Max: 65535, Unit: forge.Bytes} }

func (c *client) Comments(ctx context.Context, number int64) ([]forge.Comment, error) {
	all, err := rest.All(forge.MaxComments, func(one *sdk.Comment) int64 { return one.ID }, paged(func(page sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
		return c.api(ctx).ListIssueComments(c.owner, c.name, number, sdk.ListIssueCommentOptions{ListOptions: page})
	}))
	var comments []forge.Comment
	for _, one := range all {
		comments = append(comments, comment(*one))
	}
	return comments, rest.Explain("list the comments", err)
}

func comment(c sdk.Comment) forge.Comment {
	author := user(c.Poster)
	if c.OriginalAuthor != "" { // An imported comment is filed under whoever imported it.
		author = forge.User{Name: c.OriginalAuthor}
	}
	return forge.Comment{ID: c.ID, Author: author, Body: c.Body, Created: c.Created, Edited: rest.Edited(c.Created, c.Updated)}
}

func (c *client) CreateComment(ctx context.Context, number int64, body string) (forge.Comment, error) {
	created, _, err := c.api(ctx).CreateIssueComment(c.owner, c.name, number, sdk.CreateIssueCommentOption{Body: body})
	return comment(rest.Value(created)), rest.Explain("create the comment", err)
}

func (c *client) EditComment(ctx context.Context, _, id int64, body string) error {
	_, _, err := c.api(ctx).EditIssueComment(c.owner, c.name, id, sdk.EditIssueCommentOption{Body: body})
	return rest.ExplainComment("edit the comment", err)
}

func (c *client) Acknowledge(ctx context.Context, _, id int64) error {
	_, _, err := c.api(ctx).PostIssueCommentReaction(c.owner, c.name, id, rest.Reaction)
	return rest.ExplainComment("react to the comment", err)
}

func (c *client) Acknowledged(ctx context.Context, _, id int64) (bool, error) {
	reactions, _, err := c.api(ctx).GetIssueCommentReactions(c.owner, c.name, id) // Gitea gives them all at once.
	if err != nil || len(reactions) == 0 {
		return false, rest.ExplainComment("list the comment's reactions", err)
	}
	self, err := c.Self(ctx)
	return err == nil && slices.ContainsFunc(reactions, func(r *sdk.Reaction) bool {
		return r != nil && r.Reaction == rest.Reaction && user(r.User).ID == self.ID
	}), err
}
