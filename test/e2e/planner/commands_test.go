package planner

import (
	"strings"
	"testing"

	h "github.com/provideriac/provider-iac/test/harness"
)

func (env *environment) testCommands(t *testing.T) {
	s := env.readyScenario(t, db("a"))
	s.repo.Collaborator(env.reader, "read")
	s.planner(nil)
	pr, commit := s.propose("change", db("b"))
	first := s.awaitComment(pr, commit)
	s.awaitStatuses(commit, 2)
	run := s.run(pr)

	// A user with read access cannot request a plan, and that user's copy of the bot's comment is not mistaken for the original.
	refused, copied := pr.Comment(env.reader, "!replan"), pr.Comment(env.reader, first.Body+" ")
	pr.Comment(env.platform, "Should I say !replan here?")
	s.awaitPolls(1)
	h.Equal(t, "the Run's version", s.run(pr).ResourceVersion, run.ResourceVersion)
	s.writes()

	asked := pr.Comment(env.platform, "!restart\r\nThe key is new.")
	s.awaitStatuses(commit, 4)
	s.awaitPolls(1)
	h.Equal(t, "writes for the same plan", s.writes(), []string{"POST reactions", "POST statuses", "POST statuses"})
	h.Equal(t, "reactions", [][]string{pr.Reactions(refused), pr.Reactions(asked)}, [][]string{nil, {"bot:eyes"}})
	h.Equal(t, "trigger", s.run(pr).Spec.Trigger, "Command")

	pr.DeleteComment(first.ID)
	h.Equal(t, "the comment, made again", s.awaitComment(pr).Body, first.Body)
	for _, c := range pr.Comments() {
		h.Equal(t, "the copy was edited", c.ID == copied && !strings.HasSuffix(c.Body, " "), false)
	}
}

func (env *environment) testFork(t *testing.T) {
	s := env.readyScenario(t, db("a"))
	fork := s.repo.Fork(env.reader)
	first := fork.Commit(db("b"))
	pr := s.repo.Propose(fork, "main")
	pr.AwaitPush(first)
	s.planner(nil)
	pr.Comment(env.reader, "!replan "+first)
	s.awaitPolls(1)
	h.Equal(t, "writes without allowForks", s.writes(), nil)

	s.editPlanner(func(p *spec) { p.AllowForks = true })
	h.Equal(t, "statuses", s.awaitStatuses(first, 1), []string{"pending: Review this fork's commit, then comment: !replan " + first})
	s.awaitNoRuns(pr)
	pr.Comment(env.platform, "!replan")
	s.awaitComment(pr, first, "~ terraform_data.a (update)")

	second := fork.Commit(db("b", "c"))
	s.awaitStatuses(second, 1)
	s.awaitNoRuns(pr)
	old := pr.Comment(env.platform, "!replan "+first)
	pr.Comment(env.platform, "!replan commit "+first)
	s.awaitPolls(2)
	h.Equal(t, "Runs of a push that nobody asked for", len(previews(t, s.Tenant, pr.Number)), 0)
	h.Equal(t, "reactions to a command for another commit", pr.Reactions(old), nil)

	pr.Comment(env.platform, "!replan "+second)
	s.awaitComment(pr, second, "+ terraform_data.b (create)")
}
