package github

import (
	"context"
	"slices"

	gh "github.com/google/go-github/v93/github"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/rest"
)

func (*client) CommentLimit() forge.Limit { return forge.Limit{Max: 65536, Unit: forge.Characters} }

func (c *client) Comments(ctx context.Context, number int64) ([]forge.Comment, error) {
	all, err := rest.All(forge.MaxComments, (*gh.IssueComment).GetID, paged(func(page gh.ListOptions) ([]*gh.IssueComment, *gh.Response, error) {
		return c.api.Issues.ListComments(ctx, c.owner, c.name, int(number), &gh.IssueListCommentsOptions{ListOptions: page})
	}))
	var comments []forge.Comment
	for _, one := range all {
		comments = append(comments, comment(one))
	}
	return comments, rest.Explain("list the comments", err)
}

func comment(c *gh.IssueComment) forge.Comment {
	created := c.GetCreatedAt().Time
	return forge.Comment{ID: c.GetID(), Author: user(c.GetUser()), Body: c.GetBody(), Created: created, Edited: rest.Edited(created, c.GetUpdatedAt().Time)}
}

func (c *client) CreateComment(ctx context.Context, number int64, body string) (forge.Comment, error) {
	created, _, err := c.api.Issues.CreateComment(ctx, c.owner, c.name, int(number), gh.IssueCommentRequest{Body: body})
	return comment(created), rest.Explain("create the comment", err)
}

func (c *client) EditComment(ctx context.Context, _, id int64, body string) error {
	_, _, err := c.api.Issues.UpdateComment(ctx, c.owner, c.name, id, gh.IssueCommentRequest{Body: body})
	return rest.ExplainComment("edit the comment", err)
}

func (c *client) Acknowledge(ctx context.Context, _, id int64) error {
	_, _, err := c.api.Reactions.CreateIssueCommentReaction(ctx, c.owner, c.name, id, rest.Reaction)
	return rest.ExplainComment("react to the comment", err)
}

func (c *client) Acknowledged(ctx context.Context, _, id int64) (bool, error) {
	reactions, err := rest.All(maxOthers, (*gh.Reaction).GetID, paged(func(page gh.ListOptions) ([]*gh.Reaction, *gh.Response, error) {
		return c.api.Reactions.ListIssueCommentReactions(ctx, c.owner, c.name, id, &gh.ListReactionOptions{Content: rest.Reaction, ListOptions: page})
	}))
	if err != nil || len(reactions) == 0 {
		return false, rest.ExplainComment("list the comment's reactions", err)
	}
	self, err := c.Self(ctx)
	return err == nil && slices.ContainsFunc(reactions, func(r *gh.Reaction) bool { return r.GetUser().GetID() == self.ID }), err
}
