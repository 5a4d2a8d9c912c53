package planner

import (
	"context"
	"errors"
	"strings"

	"github.com/provideriac/provider-iac/internal/controller/planner/comment"
	"github.com/provideriac/provider-iac/internal/forge"
)

// An order is a comment with a command, and the commit that it names.
type order struct {
	id     int64
	commit string
}

// A verdict is what has been settled about an order.
type verdict int

const (
	unjudged verdict = iota
	ignored
	accepted
	acknowledged
)

// obey acknowledges the commands that count for the head, and returns the id of the
// last. An error leaves out only the commands that it is about.
func (p *pull) obey(ctx context.Context, l *link, comments []forge.Comment) (asked int64, failure error) {
	readers := map[forge.User]bool{}
	for _, c := range comments {
		commit, ok := comment.Command(c.Body)
		if !ok {
			continue
		}
		o := order{c.ID, commit}
		var err error
		if p.orders[o] == unjudged {
			p.orders[o], err = p.judge(ctx, l, c, commit, readers)
		}
		if p.orders[o] == accepted {
			if err = p.acknowledge(ctx, l, c.ID); err == nil {
				p.orders[o] = acknowledged
			}
		}
		if p.orders[o] >= accepted {
			asked = max(asked, c.ID)
		}
		if stopsAll(err) {
			return asked, err
		}
		if failure == nil {
			failure = err
		}
	}
	return asked, failure
}

// judge accepts a writer's command. On a fork it has to be for the head, and an
// abbreviation does not prove that: a second commit with the same one is easily made.
func (p *pull) judge(ctx context.Context, l *link, c forge.Comment, commit string, readers map[forge.User]bool) (verdict, error) {
	if readers[c.Author] || p.Fork && (!strings.HasPrefix(p.Head, commit) || commit == "" && !comment.Bare(c.Body)) {
		return ignored, nil
	}
	switch writer, err := l.CanWrite(ctx, c.Author); {
	case err != nil:
		return unjudged, err
	case !writer:
		readers[c.Author] = true
		return ignored, nil
	case !p.Fork || commit == p.Head:
		return accepted, nil
	}
	switch then, err := l.HeadWhen(ctx, p.PullRequest, c); {
	case err != nil && !errors.Is(err, forge.ErrHeadUnknown):
		return unjudged, err
	case then != p.Head:
		return ignored, nil
	}
	return accepted, nil
}

// acknowledge reacts to a command, unless some session has.
func (p *pull) acknowledge(ctx context.Context, l *link, id int64) error {
	done, err := l.Acknowledged(ctx, p.Number, id)
	if err == nil && !done {
		p.fresh = p.fresh || id > p.asked
		err = l.Acknowledge(ctx, p.Number, id)
	}
	if errors.Is(err, forge.ErrCommentGone) {
		return nil
	}
	return err
}
