package forgetest

import (
	"cmp"
	"slices"

	"github.com/provideriac/provider-iac/internal/forge"
)

// Open opens a pull request, and returns its number.
func (f *Fake) Open(spec Pull) int64 {
	unlock := f.lock()
	spec.Base = cmp.Or(spec.Base, "main")
	p := &pull{Pull: spec, number: int64(len(f.pulls) + 1)}
	p.pushes = []push{{id: f.nextID(), commit: spec.Head, at: f.tick()}}
	f.pulls = append(f.pulls, p)
	unlock()
	f.deliver(forge.Event{Type: forge.EventPullRequest, Number: p.number})
	return p.number
}

// Push gives a pull request a new head, forced or not. changes replaces its whole list of files.
func (f *Fake) Push(number int64, head string, changes ...Change) {
	unlock := f.lock()
	p := f.pull(number)
	p.Head, p.Changes = head, changes
	p.pushes = append(p.pushes, push{id: f.nextID(), commit: head, at: f.tick()})
	if f.kind == forge.GitLab {
		f.addNote(p, Writer, "added 1 commit").system = true
	}
	unlock()
	f.deliver(forge.Event{Type: forge.EventPullRequest, Number: number})
}

// PushBranch tells the webhook that a branch moved.
func (f *Fake) PushBranch(branch string) {
	f.deliver(forge.Event{Type: forge.EventPush, Branch: branch})
}

// Close closes or merges a pull request.
func (f *Fake) Close(number int64) {
	unlock := f.lock()
	f.pull(number).closed = true
	unlock()
	f.deliver(forge.Event{Type: forge.EventPullRequest, Number: number})
}

// DeleteFork leaves a pull request open with no repository for its head.
func (f *Fake) DeleteFork(number int64) {
	defer f.lock()()
	f.pull(number).forkGone = true
}

// HideFork stops Bot from reading a pull request's fork.
func (f *Fake) HideFork(number int64) {
	defer f.lock()()
	f.pull(number).forkHidden = true
}

// Comment adds a comment by one of the accounts, and returns its ID.
func (f *Fake) Comment(number int64, user, body string) int64 {
	unlock := f.lock()
	id := f.addNote(f.pull(number), user, body).id
	unlock()
	f.deliver(forge.Event{Type: forge.EventComment, Number: number})
	return id
}

// DeleteComment removes a comment.
func (f *Fake) DeleteComment(number, id int64) {
	defer f.lock()()
	p := f.pull(number)
	p.notes = slices.DeleteFunc(p.notes, func(n *note) bool { return n.id == id })
}

// React adds a reaction, such as eyes, to a comment.
func (f *Fake) React(id int64, user, name string) {
	defer f.lock()()
	f.react(f.note(id), user, name)
}

// Comments returns a pull request's comments, oldest first.
func (f *Fake) Comments(number int64) (comments []forge.Comment) {
	defer f.lock()()
	for _, n := range f.pull(number).notes {
		c := forge.Comment{ID: n.id, Author: forge.User{ID: userID(n.author), Name: n.author}, Body: n.body, Created: n.created}
		if n.updated.After(n.created) {
			c.Edited = n.updated
		}
		if !n.system {
			comments = append(comments, c)
		}
	}
	return comments
}

// Reactions returns a comment's reactions, each as USER:REACTION.
func (f *Fake) Reactions(id int64) (reactions []string) {
	defer f.lock()()
	for _, r := range f.note(id).reactions {
		reactions = append(reactions, r.user+":"+r.name)
	}
	return reactions
}

// Statuses returns every status that was posted for a commit, oldest first.
func (f *Fake) Statuses(commit string) (statuses []forge.Status) {
	defer f.lock()()
	for _, j := range f.statuses[commit] {
		statuses = append(statuses, j.Status)
	}
	return statuses
}
