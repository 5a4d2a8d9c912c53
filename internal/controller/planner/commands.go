package planner

import (
	"context"
	"errors"
	"strings"

	"github.com/provideriac/provider-iac/internal/controller/planner/comment"
	"github.com/provideriac/provider-iac/internal/forge"
)

// A command is a comment that asks for a new plan, with the commit that it names, if any.
type command struct {
	id     int64
	commit string
}

// A commandState says how far a command has been handled.
type commandState int

const (
	unchecked commandState = iota
	ignored
	accepted
	acknowledged
)

// processCommands acknowledges the commands that are valid for the head commit, and returns the id
// of the latest. An error about one command does not stop the others from being handled.
func (p *pullState) processCommands(ctx context.Context, conn *connection, comments []forge.Comment) (latest int64, failure error) {
	readers := map[forge.User]bool{}
	for _, c := range comments {
		commit, ok := comment.Command(c.Body)
		if !ok {
			continue
		}
		cmd := command{c.ID, commit}
		var err error
		if p.commands[cmd] == unchecked {
			p.commands[cmd], err = p.authorize(ctx, conn, c, commit, readers)
		}
		if p.commands[cmd] == accepted {
			if err = p.acknowledge(ctx, conn, c.ID); err == nil {
				p.commands[cmd] = acknowledged
			}
		}
		if p.commands[cmd] >= accepted {
			latest = max(latest, c.ID)
		}
		if abortsPoll(err) {
			return latest, err
		}
		if failure == nil {
			failure = err
		}
	}
	return latest, failure
}

// authorize accepts a command from a user with write access. On a pull request from a fork, the
// command must also be for the head commit. An abbreviated hash does not prove that, since a second
// commit with the same prefix is easy to make, so the forge is asked what the head was when the
// comment was written. readers remembers the users who have no write access.
func (p *pullState) authorize(ctx context.Context, conn *connection, c forge.Comment, commit string, readers map[forge.User]bool) (commandState, error) {
	if readers[c.Author] || p.Fork && (!strings.HasPrefix(p.Head, commit) || commit == "" && !comment.Bare(c.Body)) {
		return ignored, nil
	}
	writer, err := conn.CanWrite(ctx, c.Author)
	switch {
	case err != nil:
		return unchecked, err
	case !writer:
		readers[c.Author] = true
		return ignored, nil
	case !p.Fork || commit == p.Head:
		return accepted, nil
	}
	then, err := conn.HeadWhen(ctx, p.PullRequest, c)
	switch {
	case err != nil && !errors.Is(err, forge.ErrHeadUnknown):
		return unchecked, err
	case then != p.Head:
		return ignored, nil
	}
	return accepted, nil
}

// acknowledge adds a reaction to a command's comment, unless the reaction is there already.
func (p *pullState) acknowledge(ctx context.Context, conn *connection, id int64) error {
	done, err := conn.Acknowledged(ctx, p.Number, id)
	if err == nil && !done {
		p.unanswered = p.unanswered || id > p.lastCommand
		err = conn.Acknowledge(ctx, p.Number, id)
	}
	if errors.Is(err, forge.ErrCommentGone) {
		return nil
	}
	return err
}
