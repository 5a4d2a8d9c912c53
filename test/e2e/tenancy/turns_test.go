package tenancy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/test/e2e/internal/suite"
	h "github.com/provideriac/provider-iac/test/harness"
)

// BenchmarkEditBesideStuckRuns measures how long one tenant's edit waits while another tenant's
// runs are stuck, with the default limits of a provider on two cores. It reports the longest time
// from an edit until its plan shows as a Run, and until its apply has ended.
//
//	go test ./test/e2e/tenancy -run '^$' -bench EditBesideStuckRuns -benchtime 10x
func BenchmarkEditBesideStuckRuns(b *testing.B) {
	b.Run("hung checks", func(b *testing.B) { measureEdits(b, hangChecks) })
	b.Run("twenty sleeping applies", func(b *testing.B) { measureEdits(b, sleepInApplies) })
}

// measureEdits has block start one tenant's runs. The function that block returns reports whether they are all stuck.
func measureEdits(b *testing.B, block func(*testing.B, *h.Tenant) func() bool) {
	b.Helper()
	c := h.New(b, h.Options{Env: []string{"GOMAXPROCS=2"}})
	e := &editor{Tenant: c.Tenant(b), b: b}
	e.Workspace("db", h.Inline(editedModule))
	e.Ready("db")

	// Runs hold their slots while they start up, so the edits of that time are measured too.
	allStuck := block(b, c.Tenant(b))
	h.Eventually(b, "the runs to be stuck", func() bool {
		e.edit()
		return allStuck()
	})
	for b.Loop() {
		e.edit()
	}
	h.Equal(b, "the runs are still stuck", allStuck(), true)
	b.ReportMetric(e.longestWait.Seconds(), "max-s-to-start")
	b.ReportMetric(e.longestEdit.Seconds(), "max-s-to-ready")
}

// hangChecks leaves four checks waiting for an answer, and four more waiting for their turn.
func hangChecks(b *testing.B, n *h.Tenant) (allStuck func() bool) {
	b.Helper()
	const slots = 4
	cloud := h.NewSilentCloud(b, `{"version": 4, "terraform_version": "1.5.7", "lineage": "cloud", "serial": 1}`)
	module := h.Inline(fmt.Sprintf(`data "terraform_remote_state" "cloud" {
  backend = "http"
  config  = { address = %q }
}`, cloud.URL))
	for i := range 2 * slots {
		n.Workspace(fmt.Sprint("hung", i), module)
	}
	for i := range 2 * slots {
		n.Ready(fmt.Sprint("hung", i))
	}
	cloud.Silent.Store(true)
	for i := range 2 * slots {
		n.Edit(fmt.Sprint("hung", i), h.Annotate("crossplane.io/poll-interval", "1s"))
	}
	h.Eventually(b, "a check to hang", func() bool { return cloud.Waiting.Load() > 0 })
	return func() bool { return cloud.Waiting.Load() >= slots }
}

func sleepInApplies(b *testing.B, n *h.Tenant) (allStuck func() bool) {
	b.Helper()
	const applies = 20
	ledger := filepath.Join(b.TempDir(), "ledger")
	for i := range applies {
		n.Workspace(fmt.Sprint("slow", i), h.Inline(runsAtCreate("echo asleep >> '"+ledger+"'; sleep 3600")))
	}
	return func() bool { return strings.Count(suite.Content(ledger), "asleep") == applies }
}

const editedModule = `
variable "v" { default = "" }
resource "terraform_data" "a" { input = var.v }
output "v" { value = terraform_data.a.output }`

// An editor edits the Workspace db, and remembers the longest that it has had to wait.
type editor struct {
	*h.Tenant

	b                        *testing.B
	longestWait, longestEdit time.Duration
}

func (e *editor) edit() {
	e.b.Helper()
	runs := e.Record("db").Runs
	value, edited := strconv.Itoa(runs), time.Now()
	e.Edit("db", h.Var("v", value))
	h.Eventually(e.b, "the edit's plan to start", func() bool {
		return slices.ContainsFunc(e.Runs("db"), func(r v1beta1.Run) bool { return r.Spec.Number > runs })
	})
	e.longestWait = max(e.longestWait, time.Since(edited))
	e.OutputIs("db", "v", value)
	e.longestEdit = max(e.longestEdit, time.Since(edited))
}
