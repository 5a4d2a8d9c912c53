package lifecycle

import (
	"testing"
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// pushAndEditWithinOnePoll returns a Workspace that has applied a commit which the source's
// poller has not seen. Routine checks are off, since they would find any commit in the end.
func pushAndEditWithinOnePoll(t *testing.T) *model {
	t.Helper()
	m := atRest(t)
	m.rules.Drift, m.polled = v1beta1.DriftIgnore, m.head()
	m.push(func(code *module) { code.Extra = true })
	m.variables.Size++
	m.rest()
	if len(m.cloud) != 3 {
		t.Fatalf("the edit did not apply the new commit: %v", m.cloud)
	}
	return m
}

func TestARefThatMovesBackBeforeThePollerSawItMoveIsFollowed(t *testing.T) {
	m := pushAndEditWithinOnePoll(t)
	m.commits = m.commits[:len(m.commits)-1]
	m.wait(m.status().Recheck.Sub(m.now))
	if len(m.cloud) != 2 || m.record.Code.Revision != m.head() {
		t.Errorf("revision %s is applied, and the ref is at %s", m.record.Code.Revision, m.head())
	}
}

func TestAPollerThatCatchesUpCausesNoPlan(t *testing.T) {
	m := pushAndEditWithinOnePoll(t)
	before := m.runs
	m.wait(m.rules.SourcePoll)
	m.polled = ""
	m.wait(time.Hour)
	if m.runs != before {
		t.Errorf("%d runs followed", m.runs-before)
	}
}

func TestAPollerThatNeverAgreesWithTheFetchCausesOneMoreFetch(t *testing.T) {
	f := atRest(t).facts()
	f.Revision = "the ETag of HEAD"
	fetches := 0
	for ; !f.sourceDue().IsZero() && fetches < 10; fetches++ {
		o := &Order{Step: Step{Verb: Plan, Trigger: TriggerSource}, Facts: f}
		f.Activity.PlanEnded(o, run.PlanResult{Revision: "the ETag of GET", Skipped: true}, 0, f.Now, 0.5)
	}
	if fetches != 2 {
		t.Errorf("the source was fetched %d times, want 2", fetches)
	}
}
