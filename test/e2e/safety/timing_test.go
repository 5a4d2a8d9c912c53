package safety

import (
	"fmt"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/record"
	h "github.com/provideriac/provider-iac/test/harness"
)

// Tokyo is nine hours ahead of UTC all year.
const (
	tokyo      = "Asia/Tokyo"
	tokyoAhead = 9 * time.Hour
)

func windows(list ...v1beta1.ApplyWindow) h.Edit {
	return h.With(func(p *v1beta1.WorkspaceParameters) { p.ApplyWindows = list })
}

// tokyoWindow is open for three hours from when Tokyo's clocks show the hour of t.
func tokyoWindow(t time.Time) v1beta1.ApplyWindow {
	return v1beta1.ApplyWindow{Start: fmt.Sprintf("0 %d * * *", t.UTC().Hour()), Duration: "3h", TimeZone: tokyo}
}

// closedWindow would be open if it were read in UTC.
func closedWindow() h.Edit { return windows(tokyoWindow(time.Now())) }

func schedule(cron string) h.Edit {
	return h.With(func(p *v1beta1.WorkspaceParameters) { p.Schedule = cron })
}

func TestPlansWaitForAWindowInItsTimeZone(t *testing.T) {
	t.Parallel()
	n, cloud, now := h.Shared(t).Tenant(t), newFakeCloud(t), time.Now().UTC()
	closed, open := tokyoWindow(now), tokyoWindow(now.Add(tokyoAhead))
	n.Workspace("db", cloud.inline(ledgerModule), windows(v1beta1.ApplyWindow{Start: "0 6 * * *", Duration: "1h", TimeZone: "Mars/Olympus"}))
	n.Phase("db", v1beta1.PhaseBlocked, "applyWindows[0]", "Mars/Olympus")

	n.Edit("db", windows(closed))
	opens := now.Truncate(time.Hour).Add(24*time.Hour - tokyoAhead).Format(time.RFC3339)
	n.Phase("db", v1beta1.PhasePending, "1 to add", opens)
	n.Replan("db")
	cloud.checkLedger()

	n.Edit("db", windows(closed, open))
	n.Ready("db")

	n.Edit("db", windows(closed))
	n.Delete("db")
	n.Phase("db", v1beta1.PhasePending, "1 to destroy", opens)
	cloud.checkLedger("+a")
	n.Edit("db", windows(open))
	n.Gone("db")
	cloud.checkLedger("+a", "-a")
}

func TestIgnoreAndAFarOffScheduleStopPolling(t *testing.T) {
	t.Parallel()
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	n.Workspace("scheduled", cloud.inline(fileModule), h.Var("name", "scheduled"), pollOften, schedule("every day"))
	n.Workspace("ignoring", cloud.inline(fileModule), h.Var("name", "ignoring"), pollOften, drift(v1beta1.DriftIgnore))
	n.Phase("scheduled", v1beta1.PhaseBlocked, "schedule", "cron")
	n.Edit("scheduled", schedule(fmt.Sprintf("CRON_TZ=%s 0 0 1 %d *", tokyo, time.Now().AddDate(0, 6, 0).Month())))
	unwatched := []string{"scheduled", "ignoring"}
	for _, name := range unwatched {
		n.Ready(name)
		cloud.remove(name)
	}

	// If the other two Workspaces were polled, they would be repaired in the time that this one takes to be created,
	// checked and repaired.
	n.Workspace("polled", cloud.inline(fileModule), h.Var("name", "polled"), pollOften)
	n.Ready("polled")
	cloud.remove("polled")
	h.Eventually(t, "the repair", func() bool { return cloud.read("polled") == "managed" })
	n.Ready("polled")
	n.Edit("polled", pause)

	for _, name := range unwatched {
		h.Equal(t, name+"'s phase", n.Get(name).Status.AtProvider.Phase, v1beta1.PhaseReady)
		h.Equal(t, name+"'s file", cloud.read(name), "")
		n.Edit(name, h.Var("note", "an edit is still applied"))
		n.Ready(name)
		h.Equal(t, name+"'s file after an edit", cloud.read(name), "managed")
	}
}

func TestAFailedRunBacksOffAndANewInputRetriesAtOnce(t *testing.T) {
	t.Parallel()
	const module = `
variable "status" {}
resource "terraform_data" "thing" {
  provisioner "local-exec" { command = "echo out of stock; exit ${var.status}" }
}`
	n := h.Shared(t).Tenant(t)
	n.Workspace("db", h.Inline(module), h.Var("status", "1"))
	ws := n.Phase("db", v1beta1.PhaseFailed, "out of stock")
	for _, condition := range []xpv2.ConditionType{xpv2.TypeReady, xpv2.TypeSynced, v1beta1.TypeLastAsyncOperation} {
		h.Equal(t, string(condition), h.Is(ws, condition), false)
	}

	// The backoff is checked only from below, so a slow machine cannot fail the test. The times are rounded to whole seconds.
	apply, retry := finishedRun(t, n, "db", 2), finishedRun(t, n, "db", 3)
	h.Equal(t, "the apply's result", apply.Status.Result, v1beta1.RunFailed)
	h.Equal(t, "the next trigger", retry.Spec.Trigger, "Retry")
	if gap := retry.Status.StartTime.Sub(apply.Status.CompletionTime.Time); gap < 4*time.Second {
		t.Errorf("the retry came after %s", gap)
	}

	// Raise the failure count, so that the next retry is further off than the test would wait.
	h.Eventually(t, "a second failure", func() bool {
		var again bool
		_, err := n.Cluster.Store.Update(t.Context(), n.Key("db"), func(r *record.Record) error {
			again = r.Lease == nil && r.Failure != nil && r.Failure.Count >= 2
			if again {
				r.Failure.Count = 20
			}
			return nil
		})
		return err == nil && again
	})
	n.Edit("db", h.Var("status", "0"))
	h.Equal(t, "LastAsyncOperation", h.Is(n.Ready("db"), v1beta1.TypeLastAsyncOperation), true)
}

// The poll interval is too long to wake these Workspaces, so the window and the schedule have to do it.
func TestAWindowOpensAndAScheduleFiresByThemselves(t *testing.T) {
	t.Parallel()
	n, cloud := h.Shared(t).Tenant(t), newFakeCloud(t)
	opens := time.Now().UTC().Add(80 * time.Second).Truncate(time.Minute)
	window := v1beta1.ApplyWindow{Start: fmt.Sprintf("%d %d * * *", opens.Minute(), opens.Hour()), Duration: "1h"}
	n.Workspace("windowed", cloud.inline(ledgerModule), windows(window))
	n.Workspace("scheduled", cloud.inline(fileModule), schedule("* * * * *"))

	n.Ready("scheduled")
	cloud.remove("file")
	h.Eventually(t, "the repair", func() bool { return cloud.read("file") == "managed" })

	n.Ready("windowed")
	if runs := n.Runs("windowed"); runs[len(runs)-1].Status.StartTime.Time.Before(opens) {
		t.Errorf("the apply started at %s, before its window at %s", runs[len(runs)-1].Status.StartTime, opens)
	}
}
