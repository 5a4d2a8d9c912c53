package gitlab

import (
	"context"
	"slices"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/provideriac/provider-iac/internal/forge"
	"github.com/provideriac/provider-iac/internal/forge/rest"
)

// CommentLimit satisfies both limits that GitLab releases have: a million characters, and 1 MiB.
func (*client) CommentLimit() forge.Limit { return forge.Limit{Max: 1_000_000, Unit: forge.Bytes} }

func (c *client) Comments(ctx context.Context, number int64) ([]forge.Comment, error) {
	p, err := c.project(ctx)
	if err != nil {
		return nil, err
	}
	notes, err := rest.All(forge.MaxComments, func(n *gl.Note) int64 { return n.ID }, paged(perPage, func(page gl.ListOptions) ([]*gl.Note, *gl.Response, error) {
		return p.Notes.ListMergeRequestNotes(p.id, number,
			&gl.ListMergeRequestNotesOptions{OrderBy: new("created_at"), Sort: new("asc"), ListOptions: page}, gl.WithContext(ctx))
	}))
	var comments []forge.Comment
	for _, n := range notes {
		if !n.System {
			comments = append(comments, comment(*n))
		}
	}
	return comments, rest.Explain("list the comments", err)
}

func comment(n gl.Note) forge.Comment {
	created := rest.Value(n.CreatedAt)
	return forge.Comment{
		ID: n.ID, Author: forge.User{ID: n.Author.ID, Name: n.Author.Username}, Body: n.Body,
		Created: created, Edited: rest.Edited(created, rest.Value(n.UpdatedAt)),
	}
}

func (c *client) CreateComment(ctx context.Context, number int64, body string) (forge.Comment, error) {
	p, err := c.project(ctx)
	if err != nil {
		return forge.Comment{}, err
	}
	n, _, err := p.Notes.CreateMergeRequestNote(p.id, number, &gl.CreateMergeRequestNoteOptions{Body: &body}, gl.WithContext(ctx))
	return comment(rest.Value(n)), rest.Explain("create the comment", err)
}

func (c *client) EditComment(ctx context.Context, number, id int64, body string) error {
	p, err := c.project(ctx)
	if err != nil {
		return err
	}
	_, _, err = p.Notes.UpdateMergeRequestNote(p.id, number, id, &gl.UpdateMergeRequestNoteOptions{Body: &body}, gl.WithContext(ctx))
	return rest.ExplainComment("edit the comment", err)
}

func (c *client) Acknowledge(ctx context.Context, number, id int64) error {
	p, err := c.project(ctx)
	if err != nil {
		return err
	}
	_, _, err = p.AwardEmoji.CreateMergeRequestAwardEmojiOnNote(p.id, number, id, &gl.CreateAwardEmojiOptions{Name: rest.Reaction}, gl.WithContext(ctx))
	if !rest.Missing(err) {
		return rest.Explain("react to the comment", err)
	}
	// GitLab also answers "not found" for a duplicate reaction, and for a reaction that is not
	// allowed.
	done, why := c.Acknowledged(ctx, number, id)
	if done || why != nil {
		return why
	}
	return rest.Explain("react to the comment", err)
}

func (c *client) Acknowledged(ctx context.Context, number, id int64) (bool, error) {
	p, err := c.project(ctx)
	if err != nil {
		return false, err
	}
	awards, err := rest.All(maxOthers, func(a *gl.AwardEmoji) int64 { return a.ID }, paged(perPage, func(page gl.ListOptions) ([]*gl.AwardEmoji, *gl.Response, error) {
		return p.AwardEmoji.ListMergeRequestAwardEmojiOnNote(p.id, number, id, &gl.ListAwardEmojiOptions{ListOptions: page}, gl.WithContext(ctx))
	}))
	if err != nil || len(awards) == 0 {
		return false, rest.ExplainComment("list the comment's reactions", err)
	}
	self, err := c.Self(ctx)
	return err == nil && slices.ContainsFunc(awards, func(a *gl.AwardEmoji) bool { return a.Name == rest.Reaction && a.User.ID == self.ID }), err
}
