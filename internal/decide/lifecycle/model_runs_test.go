package lifecycle

import (
	"errors"
	"maps"

	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// This file carries out runs as the queue and the runner do, one commit or one
// change to the cloud at a time, so that a crash can fall between any two.

// A fault spoils every run that reaches its point.
type fault string

const (
	noFault        fault = ""
	fetchFails     fault = "the fetch fails"
	planFails      fault = "the plan fails"
	staleAtOnce    fault = "the runner finds the plan stale"
	staleInEngine  fault = "the engine finds the plan stale"
	operationFails fault = "an operation fails"
	engineKilled   fault = "the engine is killed"

	// stateLags is OpenTofu's habit of saving the state only at the end.
	stateLags fault = "the state lags"
)

var faults = []fault{noFault, fetchFails, planFails, staleAtOnce, staleInEngine, operationFails, engineKilled, stateLags}

// A job is a run under way.
type job struct {
	order  *Order
	req    run.Request
	lease  string
	stages []func()

	plan     planFile
	started  bool
	state    stateFile
	journal  run.Journal
	result   run.Result
	module   module
	revision string
}

func (m *model) start(o *Order) {
	m.runs++
	j := &job{order: o, lease: m.newID()}
	m.job, m.activity.Running, m.activity.Access = j, &o.Step, o.Digests.Access
	if !o.Quiet {
		m.commit(func(r *record.Record) {
			Begin(r, o, record.Lease{ID: j.lease, Host: "pod", Kind: o.Kind(), Started: m.now, Renewed: m.now})
		})
	}
	switch o.Verb {
	case Plan:
		j.req, j.stages = o.RunRequest(), []func(){m.fetch, m.open, m.plan}
	case Apply:
		j.req, j.stages = o.RunRequest(), []func(){m.fetch, m.open, m.beginApply}
		j.plan = contentOf[planFile](j.req.Apply.File)
		m.checkApply(o.Record.Plan.ID, j.plan)
	default:
		j.stages = []func(){m.restore}
	}
}

func (m *model) advance(cancel bool) {
	if cancel {
		if m.job.order.Verb != Plan {
			m.t.Fatalf("a run that is no plan was cancelled")
		}
		m.interrupt()
		return
	}
	stage := m.job.stages[0]
	m.job.stages = m.job.stages[1:]
	stage()
}

// interrupt ends the run in good order, as a shutdown does.
func (m *model) interrupt() {
	switch j := m.job; {
	case j.order.Verb == Apply:
		m.endApply(run.Interruptedf("The run was interrupted."), true)
	case j.order.Quiet:
		m.end(func(*record.Record) {})
	default:
		m.end(func(r *record.Record) { Abandoned(r, m.now) })
	}
}

func (m *model) end(change func(*record.Record)) {
	m.commit(func(r *record.Record) {
		change(r)
		r.Lease = nil
	})
	m.job, m.activity.Running, m.activity.Access = nil, nil, ""
}

func (m *model) endRun(err error) {
	j := m.job
	if j.order.Verb == Apply {
		m.endApply(err, true)
		return
	}
	m.end(func(r *record.Record) { Planned(r, j.order, j.result, err, m.now) })
	m.activity.Revisions = []string{j.order.Revision, j.result.Revision}
	if !j.result.Skipped {
		m.activity.LastCheck = m.now
	}
}

func (m *model) fetch() {
	j := m.job
	switch {
	case m.fault == fetchFails:
		m.endRun(errors.New("the fetch failed"))
		return
	case j.req.KeepCode && j.req.Code != nil:
		j.revision = j.req.Code.Revision
	case j.req.Revision != "":
		j.revision = j.req.Revision
	default:
		j.revision = m.head()
	}
	j.result.Revision, j.module = j.revision, m.moduleAt(j.revision)
	if !j.module.Broken {
		j.result.Identity = run.Digest(j.module)
	}
	switch {
	case j.module.Broken:
		m.noteCode(j.module)
		m.endRun(errors.New("the module is not valid"))
	case j.req.Plan.OnlyIfChanged && j.req.Code != nil && j.req.Code.Identity == j.result.Identity:
		j.result.Skipped = true
		m.endRun(nil)
	}
}

func (m *model) location() run.Location {
	if m.backend != nil {
		return run.Location{Backend: "s3", Address: "bucket"}
	}
	return run.Location{Address: "built-in"}
}

func (m *model) open() {
	j := m.job
	if j.state = contentOf[stateFile](j.req.State); m.backend != nil {
		j.state = *m.backend
	}
	found := run.FoundState{Location: m.location(), State: run.State{Summary: j.state.summary()}}
	m.commit(func(r *record.Record) {
		if err := CheckState(r, j.order, found); err != nil {
			m.t.Fatalf("a state that nobody has moved was refused: %v", err)
		}
		Found(r, found)
	})
}

func (m *model) plan() {
	j := m.job
	m.noteCode(j.module)
	if m.fault == planFails {
		m.endRun(errors.New("the plan failed"))
		return
	}
	asked := goal{decode[variables](j.req.Inputs.Variables[0].Data), j.module}
	p := m.cloud.plan(asked, j.state, &j.req)
	code := &run.Code{Address: j.req.Inputs.CodeAddress(), Revision: j.revision, Identity: j.result.Identity}
	j.result.Code, j.result.Outputs = code, plain(j.state.Objects)
	if len(p.Operations) > 0 || j.req.Plan.AppliedCode != code.Identity {
		j.result.Plan, j.result.Lost = p.saved(), p.Lost
	} else if j.req.Code.Identity == code.Identity {
		j.result.Code = j.req.Code
	}
	for _, op := range p.Operations {
		j.result.Report.Changes = append(j.result.Report.Changes, run.Change{Address: op.Address, Action: op.Action})
	}
	m.notePlanned(p, len(j.req.Plan.Replace) > 0)
	m.endRun(nil)
}

func (m *model) beginApply() {
	j := m.job
	if m.fault == staleAtOnce || j.plan.State != j.state.summary() {
		m.endRun(run.Stalef("The plan is stale."))
		return
	}
	m.commit(func(r *record.Record) { Starting(r, j.order) })
	m.noteStarting(j.order.Record.Plan.ID, j.plan)
	m.applies++
	j.started, j.journal = true, contentOf[run.Journal](j.req.Apply.Journal)
	if m.fault == staleInEngine {
		m.endRun(run.Stalef("Inconsistent dependency lock file."))
		return
	}
	if j.state.Lineage == "" {
		j.state.Lineage = m.newID()
	}
	j.state.Serial++
	j.state.Objects = m.cloud.refresh(j.state)
	for i := range j.plan.Operations {
		j.stages = append(j.stages, func() { j.journal[i].Stage = run.Started; m.mirror() }, func() { m.operate(i) }, m.mirror)
	}
	j.stages = append(j.stages, func() { m.endRun(nil) })
}

func (m *model) operate(i int) {
	j := m.job
	op, entry := j.plan.Operations[i], &j.journal[i]
	if m.fault == operationFails {
		entry.Stage = run.Errored
		m.endRun(errors.New("the cloud refused"))
		return
	}
	made := op.To
	delete(m.cloud, op.From.ID)
	delete(j.state.Objects, op.Address)
	if made.ID = op.From.ID; op.Action == run.Create || op.Action == run.Replace {
		made.ID = m.newID()
		entry.Created, entry.IDKey, entry.ID = true, "id", made.ID
		m.noteMade(made.ID, op.Address)
	}
	if op.Action != run.Delete {
		m.cloud[made.ID], j.state.Objects[op.Address] = made, made
	}
	entry.Stage = run.Finished
	j.state.Serial++
	if m.fault == engineKilled {
		m.endApply(errors.New("the engine was killed"), false)
	}
}

func (m *model) mirror() {
	m.noteJournal(m.job.journal)
	m.commit(func(r *record.Record) {
		if r.Journal = plain(m.job.journal); m.fault != stateLags && m.backend == nil {
			m.save(r)
		}
	})
}

func (m *model) save(r *record.Record) {
	s := m.job.state
	if s.Lineage == "" {
		return
	}
	saved := run.State{Summary: s.summary(), Content: plain(s)}
	if m.backend != nil {
		*m.backend, saved.Content = s, nil
		m.backend.Objects = maps.Clone(s.Objects)
	}
	Stored(r, m.job.lease, saved, m.now)
}

func (m *model) endApply(err error, whole bool) {
	j := m.job
	if j.started {
		j.result.StateComplete, j.result.Journal, j.result.Outputs = whole, plain(j.journal), plain(j.state.Objects)
		m.noteJournal(j.journal)
	}
	m.end(func(r *record.Record) {
		if j.result.StateComplete {
			m.save(r)
		}
		Applied(r, j.order, j.result, err, m.now)
	})
	if m.activity.LastCheck = m.now; err == nil {
		m.noteApplied(j.plan)
	}
}

// restore carries out RestoreState, on built-in state.
func (m *model) restore() {
	o := m.job.order
	v := o.Record.Version(o.Action.Spec.Version)
	if v == nil {
		m.end(func(r *record.Record) { Acted(r, o, "", errors.New("no such version")) })
		return
	}
	m.end(func(r *record.Record) {
		Replaced(r, o, run.FoundState{Location: r.State.Location}, run.State{Summary: v.Summary, Content: v.Content}, m.now)
		Acted(r, o, "Restored.", nil)
	})
	m.noteRestored()
}
