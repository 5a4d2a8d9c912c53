package queue

import (
	"cmp"
	"slices"

	"github.com/provideriac/provider-iac/internal/decide/lifecycle"
)

// The priorities, which sort in their order.
const (
	priorityEdit    = "edit"
	priorityFollow  = "follow"
	priorityRoutine = "routine"
)

func priority(t *Task) string {
	switch s := &t.Step; {
	case s.Routine():
		return priorityRoutine
	case s.Quiet && s.Trigger != lifecycle.TriggerRefresh:
		return priorityFollow // One commit, or one new key, can bring a thousand.
	}
	return priorityEdit
}

// dispatch fills the free slots. Previews come before routine checks, and after all else.
func (q *Queue) dispatch() {
	for q.wake != nil {
		e := q.next()
		if (e == nil || e.task.Step.Routine()) && q.startPreview() {
			continue
		}
		if e == nil {
			break
		}
		q.start(e)
	}
	q.measure()
}

// next returns the entry to start, if any has room: by priority, then the tenant
// whose last turn is the longest ago, then the oldest task.
func (q *Queue) next() *entry {
	var able []*entry
	for id, e := range q.waiting {
		// Only a routine check takes any notice of previews.
		routine := e.task.Step.Routine()
		if q.hasRoom(e.task.Seat, routine) && (!routine || q.previewing[id] == nil) {
			able = append(able, e)
		}
	}
	if able == nil {
		return nil
	}
	return slices.MinFunc(able, func(a, b *entry) int {
		return cmp.Or(
			cmp.Compare(priority(a.task), priority(b.task)),
			cmp.Compare(q.turns[a.task.Tenant], q.turns[b.task.Tenant]),
			a.queued.Compare(b.queued),
		)
	})
}

func (q *Queue) takeTurn(tenant string) {
	q.clock++
	q.turns[tenant] = q.clock
}

// A Seat says which limits a run counts against.
type Seat struct {
	Tenant string
	Job    bool
}

// A load counts runs.
type load struct {
	local, jobs int
	tenants     map[string]int
}

func (l *load) add(s Seat, n int) {
	if s.Job {
		l.jobs += n
	} else {
		l.local += n
	}
	if l.tenants == nil {
		l.tenants = map[string]int{}
	}
	if l.tenants[s.Tenant] += n; l.tenants[s.Tenant] == 0 {
		delete(l.tenants, s.Tenant)
	}
}

// hasRoom reports whether one more run is within the limits.
func (q *Queue) hasRoom(s Seat, withPreviews bool) bool {
	var previews load
	if withPreviews {
		previews = q.previewLoad
	}
	switch o := &q.opts; {
	case o.TenantSlots > 0 && q.active.tenants[s.Tenant]+previews.tenants[s.Tenant] >= o.TenantSlots:
		return false
	case s.Job:
		return q.active.jobs+previews.jobs < o.JobSlots
	}
	return q.active.local+previews.local < q.opts.Slots
}
