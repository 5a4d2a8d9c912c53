package queue

import "cmp"

// A Priority orders waiting tasks. A lower value goes first.
type Priority int

// The priorities.
const (
	// PriorityEdit is for work that a person has asked for, and for applies.
	PriorityEdit Priority = iota

	// PriorityFollow is for the plans after a new commit or a new credential, of which a single
	// change can bring a thousand.
	PriorityFollow

	// PriorityRoutine is for periodic drift checks.
	PriorityRoutine
)

// String returns the priority's label in metrics.
func (p Priority) String() string { return [...]string{"edit", "follow", "routine"}[p] }

// A Slot says which limits a task counts against.
type Slot struct {
	Tenant string

	// Job is true for a run in a Job, and false for one in the provider's pod.
	Job bool
}

// Limits say how many tasks may run at once.
type Limits struct {
	// Local limits the runs in the provider's pod, and Jobs the runs in Jobs.
	Local, Jobs int

	// PerTenant limits one tenant's runs of both kinds together. Zero means no limit.
	PerTenant int
}

// allow reports whether one more task in a slot is within the limits.
func (l Limits) allow(slot Slot, usages ...*usage) bool {
	var local, jobs, tenant int
	for _, u := range usages {
		local, jobs, tenant = local+u.local, jobs+u.jobs, tenant+u.byTenant[slot.Tenant]
	}
	switch {
	case l.PerTenant > 0 && tenant >= l.PerTenant:
		return false
	case slot.Job:
		return jobs < l.Jobs
	}
	return local < l.Local
}

// A usage counts the slots that are in use.
type usage struct {
	local, jobs int
	byTenant    map[string]int
}

func (u *usage) add(slot Slot, n int) {
	if slot.Job {
		u.jobs += n
	} else {
		u.local += n
	}
	if u.byTenant == nil {
		u.byTenant = map[string]int{}
	}
	u.byTenant[slot.Tenant] += n
	if u.byTenant[slot.Tenant] == 0 {
		delete(u.byTenant, slot.Tenant)
	}
}

// turns remembers the order in which tenants last started something.
type turns struct {
	count uint64
	last  map[string]uint64
}

func (t *turns) take(tenant string) {
	t.count++
	t.last[tenant] = t.count
}

// compare sorts the tenant that has waited longer first.
func (t *turns) compare(a, b string) int { return cmp.Compare(t.last[a], t.last[b]) }
