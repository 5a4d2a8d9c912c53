package planner

import (
	"strings"
	"testing"

	h "github.com/provideriac/provider-iac/test/harness"
)

func (w *world) commands(t *testing.T) {
	s := w.started(t, db("a"))
	s.repo.Collaborator(w.reader, "read")
	s.planner(nil)
	pr, commit := s.propose("change", db("b"))
	first := s.comment(pr, commit)
	s.statuses(commit, 2)
	run := s.run(pr)

	// A reader cannot ask, nor have a copy of the comment taken for ours.
	refused, copied := pr.Comment(w.reader, "!replan"), pr.Comment(w.reader, first.Body+" ")
	pr.Comment(w.platform, "Should I say !replan here?")
	s.polls(1)
	h.Equal(t, "the Run's version", s.run(pr).ResourceVersion, run.ResourceVersion)
	s.writes()

	asked := pr.Comment(w.platform, "!restart\r\nThe key is new.")
	s.statuses(commit, 4)
	s.polls(1)
	h.Equal(t, "writes for the same plan", s.writes(), []string{"POST reactions", "POST statuses", "POST statuses"})
	h.Equal(t, "reactions", [][]string{pr.Reactions(refused), pr.Reactions(asked)}, [][]string{nil, {"bot:eyes"}})
	h.Equal(t, "trigger", s.run(pr).Spec.Trigger, "Command")

	pr.DeleteComment(first.ID)
	h.Equal(t, "the comment, made again", s.comment(pr).Body, first.Body)
	for _, c := range pr.Comments() {
		h.Equal(t, "the copy was edited", c.ID == copied && !strings.HasSuffix(c.Body, " "), false)
	}
}

func (w *world) fork(t *testing.T) {
	s := w.started(t, db("a"))
	fork := s.repo.Fork(w.reader)
	first := fork.Commit(db("b"))
	pr := s.repo.Propose(fork, "main")
	pr.AwaitPush(first)
	s.planner(nil)
	pr.Comment(w.reader, "!replan "+first)
	s.polls(1)
	h.Equal(t, "writes without allowForks", s.writes(), nil)

	s.editPlanner(func(p *spec) { p.AllowForks = true })
	h.Equal(t, "statuses", s.statuses(first, 1), []string{"pending: Review this fork's commit, then comment: !replan " + first})
	s.noRuns(pr)
	pr.Comment(w.platform, "!replan")
	s.comment(pr, first, "~ terraform_data.a (update)")

	second := fork.Commit(db("b", "c"))
	s.statuses(second, 1)
	s.noRuns(pr)
	old := pr.Comment(w.platform, "!replan "+first)
	pr.Comment(w.platform, "!replan commit "+first)
	s.polls(2)
	h.Equal(t, "Runs of a push that nobody asked for", len(previews(t, s.Tenant, pr.Number)), 0)
	h.Equal(t, "reactions to a command for another commit", pr.Reactions(old), nil)

	pr.Comment(w.platform, "!replan "+second)
	s.comment(pr, second, "+ terraform_data.b (create)")
}
