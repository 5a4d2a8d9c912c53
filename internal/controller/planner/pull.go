package planner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/controller/planner/comment"
	"github.com/provideriac/provider-iac/internal/forge"
)

// commentPatience is how long a comment waits for the last Workspace, which may be
// in the middle of a long apply.
const commentPatience = 5 * time.Minute

// A pull is what is remembered of a pull request.
type pull struct {
	forge.PullRequest

	s *session

	// previews go by their Runs' names.
	previews map[client.ObjectKey]*preview

	// served is when it was last looked at, and recheck, if set, when it has to be again.
	served, recheck time.Time
	trouble         error

	head
}

// A head is what is forgotten with each push.
type head struct {
	files  *forge.Files
	stale  int
	orders map[order]verdict

	// asked is the last command. fresh means that it, or the push, has had no answer
	// yet, and silent that there is no comment, nor any need to look for one.
	asked         int64
	fresh, silent bool

	// waiting is since when some preview has had no result.
	waiting time.Time

	// status is the one that the forge shows, if that is known.
	status forge.Status
}

func (s *session) pull(number int64) *pull {
	if s.pulls[number] == nil {
		s.pulls[number] = &pull{s: s, previews: map[client.ObjectKey]*preview{}}
	}
	return s.pulls[number]
}

// follow takes note of a push, or of a new base.
func (p *pull) follow(pr forge.PullRequest, inherited bool) {
	if pr.Head != p.Head || pr.Base != p.Base {
		for _, v := range p.previews {
			v.stop()
		}
		p.head, p.recheck = head{fresh: !inherited, orders: map[order]verdict{}}, time.Now()
	}
	p.PullRequest = pr
}

func (p *pull) recheckAt(t time.Time) {
	if p.recheck.IsZero() || t.Before(p.recheck) {
		p.recheck = t
	}
}

// serve does all that can be done for a pull request now.
func (p *pull) serve(ctx context.Context, l *link, targets []target) error {
	targets, err := p.affected(ctx, l, targets)
	if errors.Is(err, forge.ErrStale) {
		// A forge takes a moment to digest a push.
		const tries = 5
		if p.stale++; p.stale <= tries {
			p.recheckAt(time.Now().Add(moment << (p.stale - 1)))
			return nil
		}
	}
	if err != nil || p.silent && len(targets) == 0 {
		return err
	}
	comments, err := l.Comments(ctx, p.Number)
	if err != nil {
		return err
	}
	asked, deaf := p.obey(ctx, l, comments)
	if stopsAll(deaf) || deaf != nil && p.Fork && asked == 0 {
		return deaf
	}
	if asked > p.asked {
		p.asked, p.waiting = asked, time.Time{}
	}
	if p.silent = false; p.Fork && asked == 0 && len(targets) > 0 {
		return cmp.Or(p.keepOnly(ctx, nil), p.setStatus(ctx, l, comment.Unasked(p.Head)))
	}

	rows, unfiled := p.advance(ctx, targets)
	c := comment.Comment{
		Marker: p.s.marker, Planner: p.s.key.String(), Commit: p.Head, Full: p.s.planner.Spec.Detail == v1beta1.DetailFull,
		Rows: rows, Unread: len(p.s.strange),
	}
	err = cmp.Or(p.tell(ctx, l, c, comments), deaf, unfiled)
	p.silent = p.silent && err == nil && c.Unread == 0
	return err
}

// affected returns the targets whose code the pull request may change.
func (p *pull) affected(ctx context.Context, l *link, targets []target) ([]target, error) {
	targets = slices.DeleteFunc(slices.Clone(targets), func(t target) bool { return !follows(*t.Source, p.Base, l.repository) })
	if len(targets) > 0 && p.files == nil {
		files, err := l.Files(ctx, p.PullRequest)
		if err != nil {
			return nil, err
		}
		p.files = &files
	}
	return slices.DeleteFunc(targets, func(t target) bool { return !t.reaches(*p.files) }), nil
}

// tell brings the comment and the commit's status up to date. That plans are under
// way is for the status to say, and only once for each push or command.
func (p *pull) tell(ctx context.Context, l *link, c comment.Comment, comments []forge.Comment) error {
	status := c.Status()
	if status.State != forge.Pending {
		p.waiting, p.fresh = time.Time{}, false
	} else if p.waiting = cmp.Or(p.waiting, time.Now()); time.Since(p.waiting) < commentPatience {
		if p.recheckAt(p.waiting.Add(commentPatience)); !p.fresh {
			return nil
		}
		return p.setStatus(ctx, l, status)
	}

	i := slices.IndexFunc(comments, func(old forge.Comment) bool {
		return old.Author.ID == l.self.ID && strings.HasPrefix(old.Body, c.Marker)
	})
	var err error
	switch body := c.Render(l.CommentLimit()); {
	case i < 0 && len(c.Rows) == 0:
		p.silent = true
	case i < 0:
		_, err = l.CreateComment(ctx, p.Number, body)
	case strings.TrimSpace(strings.ReplaceAll(comments[i].Body, "\r", "")) != body:
		if err = l.EditComment(ctx, p.Number, comments[i].ID, body); errors.Is(err, forge.ErrCommentGone) {
			_, err = l.CreateComment(ctx, p.Number, body)
		}
	}
	return cmp.Or(err, p.setStatus(ctx, l, status))
}

func (p *pull) setStatus(ctx context.Context, l *link, status forge.Status) error {
	// A status is a commit's, which may be proposed to several branches.
	if status.Context = "provider-iac/" + p.s.key.String(); p.Base != l.repository.DefaultBranch {
		status.Context += "/" + p.Base
	}
	if status == p.status {
		return nil
	}
	p.status = forge.Status{} // A failed write may have happened.
	if err := l.SetStatus(ctx, p.PullRequest, status); err != nil {
		return err
	}
	p.status = status
	return nil
}
