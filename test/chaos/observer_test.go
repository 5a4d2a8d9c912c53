package chaos

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	h "github.com/provideriac/provider-iac/test/harness"
)

// An observer records everything that the provider tells users, because statuses change and Runs are pruned.
type observer struct {
	mu sync.Mutex

	// reports holds the time when each report was first made. A repeated report does not count for later creates.
	reports map[report]time.Time
	applies map[string]apply
}

type report struct {
	workspace, source, text string
}

// An apply is a Run that applies or destroys. Its start comes from the Run, which rounds it down to a second.
type apply struct {
	workspace   string
	start, seen time.Time
}

func newObserver() *observer {
	return &observer{reports: map[report]time.Time{}, applies: map[string]apply{}}
}

func watchedLists() []client.ObjectList {
	return []client.ObjectList{&v1beta1.RunList{}, &v1beta1.WorkspaceList{}, &corev1.EventList{}}
}

// watch records changes until ctx ends. It uses plain watches, because an informer backs off for too long after an outage.
func (w *observer) watch(ctx context.Context, group *sync.WaitGroup, c client.WithWatch, namespace string) {
	for _, list := range watchedLists() {
		group.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
				if changes, err := c.Watch(ctx, list, client.InNamespace(namespace)); err == nil {
					for change := range changes.ResultChan() {
						w.record(change.Object)
					}
				}
			}
		})
	}
}

// catchUp lists the objects once more, to record changes that the watches had not yet delivered.
func (w *observer) catchUp(ctx context.Context, c client.Client, namespace string) error {
	for _, list := range watchedLists() {
		if err := c.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return err
		}
		objects, err := apimeta.ExtractList(list)
		if err != nil {
			return err
		}
		for _, obj := range objects {
			w.record(obj)
		}
	}
	return nil
}

// interruptionNote matches the note that a status keeps repeating after an interruption.
var interruptionNote = regexp.MustCompile(`Run \d+ was interrupted.*`)

func (w *observer) record(obj runtime.Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch o := obj.(type) {
	case *v1beta1.Run:
		name := o.Spec.WorkspaceRef.Name
		if _, known := w.applies[o.Name]; !known && (o.Spec.Type == v1beta1.RunApply || o.Spec.Type == v1beta1.RunDestroy) {
			w.applies[o.Name] = apply{workspace: name, start: o.Status.StartTime.Time, seen: time.Now()}
		}
		if o.Status.Result == v1beta1.RunInterrupted || o.Status.Result == v1beta1.RunFailed {
			w.addReport(report{name, "Run " + o.Name, o.Status.Message}, o.Status.CompletionTime)
		}
	case *corev1.Event:
		if strings.HasSuffix(o.Reason, string(v1beta1.RunInterrupted)) || strings.HasSuffix(o.Reason, string(v1beta1.RunFailed)) {
			w.addReport(report{o.InvolvedObject.Name, "event " + o.Reason, o.Message}, &o.FirstTimestamp)
		}
	case *v1beta1.Workspace:
		at := o.Status.AtProvider
		w.addReport(report{o.Name, "status", interruptionNote.FindString(at.Message)}, nil)
		if at.Phase == v1beta1.PhaseFailed || at.Phase == v1beta1.PhaseAwaitingApproval || at.Phase == v1beta1.PhaseDrifted {
			w.addReport(report{o.Name, "status " + string(at.Phase), interruptionNote.ReplaceAllString(at.Message, "")}, nil)
		}
	}
}

// addReport records a new report. If the report arrived late, it is dated by its own timestamp.
func (w *observer) addReport(r report, stamp *metav1.Time) {
	if _, known := w.reports[r]; known || r.text == "" {
		return
	}
	w.reports[r] = time.Now()
	if stamp != nil && time.Since(stamp.Time) > time.Second {
		w.reports[r] = stamp.Add(time.Second)
	}
}

// A verdict says how an object was reported.
type verdict int

const (
	unreported verdict = iota
	asNotStarted
	asMade
)

var notStarted = regexp.MustCompile(`Not started when .*?\.( |$)`)

// findReport looks for a report about the object's Workspace that names the object's address. Only a report made after the create
// and before the next apply can be about that create.
func (w *observer) findReport(o object) verdict {
	w.mu.Lock()
	defer w.mu.Unlock()
	names := regexp.MustCompile(`(^|[^\w.])` + regexp.QuoteMeta(o.address) + `\b`).MatchString
	best := unreported
	for r, told := range w.reports {
		switch {
		case r.workspace != o.workspace, told.Before(o.made), w.appliedAgain(o, told):
		case names(notStarted.ReplaceAllString(r.text, "")):
			return asMade
		case names(r.text):
			best = asNotStarted
		}
	}
	return best
}

func (w *observer) appliedAgain(o object, by time.Time) bool {
	for _, a := range w.applies {
		if a.workspace == o.workspace && a.start.After(o.made) && a.seen.Before(by) {
			return true
		}
	}
	return false
}

// history lists a Workspace's applies and reports.
func (w *observer) history(workspace string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	var lines []string
	for name, a := range w.applies {
		if a.workspace == workspace {
			lines = append(lines, fmt.Sprintf("%s Run %s starts", a.start.Local().Format(time.StampMilli), name))
		}
	}
	for r, told := range w.reports {
		if r.workspace == workspace {
			lines = append(lines, fmt.Sprintf("%s %s: %s", told.Local().Format(time.StampMilli), r.source, r.text))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestOnlyAReportOfThatCreateCounts(t *testing.T) {
	made := time.Unix(1000, 0)
	lost := object{desiredResource: desiredResource{workspace: "db", address: "terraform_data.r1"}, made: made}
	for name, tc := range map[string]struct {
		workspace, text string
		after           time.Duration
		want            verdict
	}{
		"in flight":            {"db", "In flight: terraform_data.r0, terraform_data.r1.", time.Second, asMade},
		"not started":          {"db", "In flight: terraform_data.r0. Not started when last seen: terraform_data.r1.", time.Second, asNotStarted},
		"another Workspace":    {"web", "In flight: terraform_data.r1.", time.Second, unreported},
		"another address":      {"db", "In flight: terraform_data.r10, module.m.terraform_data.r1.", time.Second, unreported},
		"before the create":    {"db", "In flight: terraform_data.r1.", -time.Second, unreported},
		"after the next apply": {"db", "In flight: terraform_data.r1.", 2 * time.Minute, unreported},
	} {
		w := newObserver()
		w.applies["db-4"] = apply{workspace: "db", start: made.Add(time.Minute), seen: made.Add(time.Minute)}
		w.reports[report{workspace: tc.workspace, text: tc.text}] = made.Add(tc.after)
		h.Equal(t, name, w.findReport(lost), tc.want)
	}
}
