// Package forge is what a branch planner needs of GitHub, GitLab and Gitea: one
// repository's pull requests, their comments, and commit statuses. Package
// connect makes a Client.
package forge

import (
	"context"
	"time"
)

// A Kind names a forge's API.
type Kind string

// The kinds, as a BranchPlanner spells them.
const (
	GitHub Kind = "GitHub"
	GitLab Kind = "GitLab"
	Gitea  Kind = "Gitea"
)

// The longest lists that are read.
const (
	MaxPullRequests = 1000
	MaxFiles        = 3000
	MaxComments     = 5000
)

// A Client speaks for one account about one repository. It is safe for
// concurrent use. Keep it between polls: it remembers answers, so as to ask
// only whether they changed, and when a rate limit ends.
//
// Any method may fail with ErrCredentials, ErrForbidden, ErrNotFound,
// ErrUnavailable or a *RateLimitError. No error holds a credential. A write that
// failed with ErrUnavailable may have happened, and is not repeated here.
type Client interface { //nolint:interfacebloat // One planner uses them all, of one repository.
	// Repository checks the credentials and the repository.
	Repository(ctx context.Context) (Repository, error)

	// Self returns the author of what this client writes. Compare IDs.
	Self(ctx context.Context) (User, error)

	// PullRequests returns the open ones, drafts too, by rising number. With
	// more than MaxPullRequests it fails with ErrTooMany.
	PullRequests(ctx context.Context) ([]PullRequest, error)

	// Files returns what pr changes at pr.Head. It fails with ErrStale if the
	// forge no longer, or not yet, describes that commit.
	Files(ctx context.Context, pr PullRequest) (Files, error)

	// Comments returns a pull request's conversation, oldest first, without
	// the forge's own notes. With more than MaxComments it fails with ErrTooMany.
	Comments(ctx context.Context, number int64) ([]Comment, error)

	// CreateComment adds a comment. A forge may trim white space around body.
	CreateComment(ctx context.Context, number int64, body string) (Comment, error)

	// EditComment replaces a body. It fails with ErrCommentGone if that was deleted.
	EditComment(ctx context.Context, number, id int64, body string) error

	// Acknowledge puts this account's reaction on a comment, unless it is
	// there. It fails with ErrCommentGone if that was deleted.
	Acknowledge(ctx context.Context, number, id int64) error

	// Acknowledged reports whether a comment has this account's reaction. It
	// fails with ErrCommentGone if that was deleted.
	Acknowledged(ctx context.Context, number, id int64) (bool, error)

	// CanWrite reports whether a user may push to the repository.
	CanWrite(ctx context.Context, user User) (bool, error)

	// HeadWhen returns the commit that was pr's head when c was created, by the
	// server's own record of pushes. It need not be pr.Head. Where the record
	// does not settle it, it fails with ErrHeadUnknown, and the command has to
	// name its commit.
	HeadWhen(ctx context.Context, pr PullRequest, c Comment) (string, error)

	// SetStatus sets a status of pr.Head. It reads first, and posts nothing if
	// the forge already shows s, so it may be repeated.
	SetStatus(ctx context.Context, pr PullRequest, s Status) error

	// CommentLimit returns the size of the largest comment.
	CommentLimit() Limit
}

// A Repository is as the forge names it today, which differs from the
// configured address after a rename.
type Repository struct {
	// WebURL is its page. HTTPURL and SSHURL are for git; either may be empty.
	WebURL, HTTPURL, SSHURL string

	DefaultBranch string
}

// A User is a person's or a bot's account. Names change hands, and IDs do not.
type User struct {
	ID   int64
	Name string
}

// A PullRequest is open. GitLab calls it a merge request.
type PullRequest struct {
	Number int64
	URL    string

	// Base is the branch to merge into, without refs/heads/.
	Base string

	// Head is the commit, and Ref where the base repository serves it, such as
	// refs/pull/7/head. Ref moves with each push, so check what it gave.
	Head, Ref string

	// Fork is set unless the head is known to be a branch of the repository itself.
	Fork bool
}

// Files are the paths that a pull request changes.
type Files struct {
	// Paths are sorted, from the repository's root, with both names of a rename.
	Paths []string

	// Truncated says that the forge or MaxFiles cut the list: any file may have changed.
	Truncated bool
}

// A Comment is part of a pull request's conversation.
type Comment struct {
	ID     int64
	Author User
	Body   string

	// Edited is zero unless the comment changed a second or more after Created.
	// GitLab may count a reaction as a change.
	Created, Edited time.Time
}

// A State is how a commit's check stands.
type State string

// The states.
const (
	Pending State = "pending"
	Success State = "success"
	Failure State = "failure"
)

// A Status is one line among a commit's checks.
type Status struct {
	// Context names the line. A later status replaces one of the same context.
	Context string

	State State

	// Description is cut to DescriptionLimit. GitLab keeps the first one for as
	// long as the state stays Pending.
	Description string

	// URL is an optional link.
	URL string
}
