// Package comment words what a branch planner says on a pull request, and reads what
// is said to it. It is pure, and has no clock: the same plans give the same text.
package comment

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/forge"
)

// A Comment is all that is known of one commit.
type Comment struct {
	// Marker starts the text, and Planner is its author's namespace and name.
	Marker, Planner string

	Commit string
	Full   bool
	Rows   []Row

	// Unread counts the Workspaces of which it is not known what they follow.
	Unread int
}

// A Row is one Workspace's preview. Its result is RunRunning while there is none.
type Row struct {
	Workspace, Claim string

	// Run is the namespace and name of the Run that has the rest.
	Run    string
	Status *v1beta1.RunStatus
}

// Marker returns the hidden first line of the comments that go by an id.
func Marker(id string) string { return "<!-- provider-iac:" + id + " -->" }

func (r Row) failed() bool  { return r.Status.Result == v1beta1.RunFailed }
func (r Row) waiting() bool { return r.Status.Result == v1beta1.RunRunning }

func (r Row) plan() v1beta1.PlanSummary { return *cmp.Or(r.Status.Plan, &v1beta1.PlanSummary{}) }

// rank puts first what must not be missed, or cut.
func (r Row) rank() int {
	return slices.Index([]bool{r.plan().Destroy > 0, r.failed(), r.waiting(), r.plan() != v1beta1.PlanSummary{}, true}, true)
}

// room says how much is shown: the bytes of each block of a kind, and how many
// Workspaces get blocks, and a row.
type room struct{ diff, list, message, sections, rows int }

// Render returns the text, cut to a limit of 1,000 or more. Diffs give way first, then
// addresses, then messages, and the table last.
func (c Comment) Render(limit forge.Limit) string {
	c.Rows = slices.SortedFunc(slices.Values(c.Rows), func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), strings.Compare(a.Workspace, b.Workspace))
	})
	var sections []section
	for _, r := range c.Rows {
		if s := newSection(r, c.Full); !s.empty() {
			sections = append(sections, s)
		}
	}
	const whole, someOfIt = 1 << 20, 300
	r := room{whole, whole, whole, len(sections), len(c.Rows)}
	for _, step := range []struct {
		size  *int
		least int
	}{{&r.diff, 0}, {&r.list, someOfIt}, {&r.message, someOfIt}, {&r.sections, 0}, {&r.rows, 0}} {
		if text := c.text(sections, r); limit.Fits(text) {
			return text
		}
		tooMuch := sort.Search(*step.size, func(n int) bool {
			*step.size = n
			return !limit.Fits(c.text(sections, r))
		})
		*step.size = max(tooMuch-1, step.least)
	}
	return c.text(sections, r)
}

func (c Comment) text(sections []section, r room) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n\n### Plan for commit %s\n\n", c.Marker, word(c.Commit))
	if n := c.total().Destroy; n > 0 {
		fmt.Fprintf(&b, "> ⚠️ **This destroys %s.**\n\n", count(n, "resource"))
	}
	if len(c.Rows) == 0 {
		b.WriteString(unaffected + ".\n\n")
	} else {
		b.WriteString("| Workspace | Add | Change | Destroy | Result |\n|---|--:|--:|--:|---|\n")
		for _, row := range c.Rows[:r.rows] {
			b.WriteString(row.line())
		}
		b.WriteString("\n")
	}
	if left := len(c.Rows) - r.rows; left > 0 {
		fmt.Fprintf(&b, "Cut to fit: the rows of %s.\n\n", count(left, "Workspace"))
	}
	for _, s := range sections[:r.sections] {
		s.write(&b, r)
	}
	if left := len(sections) - r.sections; left > 0 {
		fmt.Fprintf(&b, "Cut to fit: the details of %s. They are in the Runs: `kubectl get runs`.\n\n", count(left, "Workspace"))
	}
	fmt.Fprintf(&b, "Nothing has been applied. Comment `!replan` to have BranchPlanner `%s` plan again.", word(c.Planner))
	return b.String()
}

func (r Row) line() string {
	name := "`" + word(r.Workspace) + "`"
	if r.Claim != "" {
		name += " (claim `" + word(r.Claim) + "`)"
	}
	p := r.plan()
	destroy, result := "0", "Planned"
	if p.Destroy > 0 {
		destroy = fmt.Sprintf("⚠️ **%d**", p.Destroy)
	}
	switch {
	case r.failed():
		return "| " + name + " | | | | ❌ **Failed** |\n"
	case r.waiting():
		return "| " + name + " | | | | Not planned yet |\n"
	case p == v1beta1.PlanSummary{}:
		result = "No changes"
	case p.Other > 0:
		result += ", with " + count(p.Other, "other change")
	}
	return fmt.Sprintf("| %s | %d | %d | %s | %s |\n", name, p.Add, p.Change, destroy, result)
}

func (c Comment) total() (sum v1beta1.PlanSummary) {
	for _, r := range c.Rows {
		p := r.plan()
		sum.Add, sum.Change, sum.Destroy, sum.Other = sum.Add+p.Add, sum.Change+p.Change, sum.Destroy+p.Destroy, sum.Other+p.Other
	}
	return sum
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
