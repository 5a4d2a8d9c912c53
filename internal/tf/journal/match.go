package journal

import (
	"slices"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// A matcher works out which operation a call belongs to. A call has a type and values, but no
// address. Most calls fit only one operation of the plan. The others are matched after their
// reply: the engine gets one such reply of a kind at a time, and its next step names the address.
type matcher struct {
	plan *Plan

	// shapes lists, for each kind, the distinct Names of its groups.
	shapes    map[kind][][]string
	byDigest  map[groupKey]int
	byAddress map[addressKey][]int

	operations []operationStatus
	groups     []groupStatus

	// unmatched holds the calls that have begun, and have no operation yet.
	unmatched []*call
}

type addressKey struct {
	address string
	action  run.Action
}

// An operation is taken once it has a call, or has ended without one.
type operationStatus struct{ started, taken bool }

// A groupStatus counts the operations that are not taken, and those among them that have started.
type groupStatus struct {
	members       []int
	free, started int
}

// A call is one call to a provider.
type call struct {
	kind

	number int
	groups []int

	// released means that the engine has been given the call's result, and id is the id in that
	// result. overdue means that no step has followed in good time.
	released, overdue bool
	id                string
}

func newMatcher(p *Plan) *matcher {
	m := &matcher{
		plan: p, shapes: map[kind][][]string{}, byDigest: map[groupKey]int{}, byAddress: map[addressKey][]int{},
		operations: make([]operationStatus, len(p.Operations)), groups: make([]groupStatus, len(p.Groups)),
	}
	for i, g := range p.Groups {
		m.byDigest[groupKey{kind: g.kind, digest: g.Digest}] = i
		if !slices.ContainsFunc(m.shapes[g.kind], func(names []string) bool { return slices.Equal(names, g.Names) }) {
			m.shapes[g.kind] = append(m.shapes[g.kind], g.Names)
		}
	}
	for i, op := range p.Operations {
		key := addressKey{op.address(), p.kindOf(i).Action}
		m.byAddress[key] = append(m.byAddress[key], i)
		m.groups[op.Group].members = append(m.groups[op.Group].members, i)
		m.groups[op.Group].free++
	}
	return m
}

// candidates returns the groups that have a free operation which fits a call's values. If none
// fits, any operation of the call's kind may be the one.
func (m *matcher) candidates(k kind, values map[string]string) []int {
	var groups []int
	for _, names := range m.shapes[k] {
		if i, ok := m.byDigest[groupKey{kind: k, digest: digestOf(values, names)}]; ok && m.groups[i].free > 0 {
			groups = append(groups, i)
		}
	}
	if groups != nil {
		return groups
	}
	for i, g := range m.plan.Groups {
		if g.kind == k && m.groups[i].free > 0 {
			groups = append(groups, i)
		}
	}
	return groups
}

// announced reports whether enough operations have started for one more call in some groups. The
// engine prints the start before it makes the call, but the call can be read first.
func (m *matcher) announced(groups []int) bool {
	spare := 0
	for _, g := range groups {
		spare += m.groups[g].started
	}
	for _, other := range m.unmatched {
		if slices.Equal(other.groups, groups) {
			spare--
		}
	}
	return spare > 0 || len(groups) == 0
}

// begin takes a new call. It returns the match if only one operation fits.
func (m *matcher) begin(c *call) *match {
	free := 0
	for _, g := range c.groups {
		free += m.groups[g].free
	}
	if free > 0 {
		m.unmatched = append(m.unmatched, c)
	}
	if free != 1 {
		return nil
	}
	members := m.groups[c.groups[slices.IndexFunc(c.groups, func(g int) bool { return m.groups[g].free == 1 })]].members
	return m.join(c, members[slices.IndexFunc(members, func(op int) bool { return !m.operations[op].taken })])
}

func (m *matcher) start(op int) {
	status := &m.operations[op]
	if !status.started && !status.taken {
		m.groups[m.plan.Operations[op].Group].started++
	}
	status.started = true
}

func (m *matcher) take(op int) {
	status, g := &m.operations[op], &m.groups[m.plan.Operations[op].Group]
	if status.taken {
		return
	}
	status.taken = true
	g.free--
	if status.started {
		g.started--
	}
}

func (m *matcher) join(c *call, op int) *match {
	m.take(op)
	m.unmatched = slices.DeleteFunc(m.unmatched, func(other *call) bool { return other == c })
	return &match{Call: c.number, Operation: op}
}

// answered takes a step that shows that the engine has got the result of an operation's call. It
// returns the match, if that step makes one.
func (m *matcher) answered(op int, id string) *match {
	var fitting []*call
	for _, c := range m.unmatched {
		if c.released && slices.Contains(c.groups, m.plan.Operations[op].Group) && (id == "" || c.id == "" || id == c.id) {
			fitting = append(fitting, c)
		}
	}
	if len(fitting) != 1 || m.operations[op].taken {
		return nil
	}
	return m.join(fitting[0], op)
}

// awaitingStep returns the calls whose result the engine has, and whose step is expected at once.
func (m *matcher) awaitingStep() []*call {
	return slices.DeleteFunc(slices.Clone(m.unmatched), func(c *call) bool { return !c.released || c.overdue })
}
