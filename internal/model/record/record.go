package record

import (
	"slices"
	"time"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// A Key identifies a state.
type Key struct {
	Scope  string `json:"scope"`
	Tenant string `json:"tenant"`
	Name   string `json:"name"`
}

// The scopes of Workspaces.
const (
	ScopeNamespaced = "Namespaced"
	ScopeCluster    = "Cluster"
)

// ID returns a short name for the key that is safe in names and paths.
func (k Key) ID() string {
	return run.Digest(k)[:24]
}

// A Record is all that is known about one state.
type Record struct {
	Format int `json:"format"`
	Key    Key `json:"key"`

	// Salt keys the ids of plans, which would otherwise reveal their values.
	Salt []byte `json:"salt"`

	// Owner is nil once the Workspace has been orphaned.
	Owner *Owner `json:"owner,omitempty"`
	Lease *Lease `json:"lease,omitempty"`

	// Runs counts the reported runs. Epoch counts the applies started and the
	// states put in by hand.
	Runs  int `json:"runs,omitempty"`
	Epoch int `json:"epoch,omitempty"`

	State    State      `json:"state,omitzero"`
	Versions []Version  `json:"versions,omitempty"`
	Outputs  *blob.Blob `json:"outputs,omitempty"`
	Files    *blob.Blob `json:"files,omitempty"`

	// LastPlanned is what the last plan was asked, and Code what it loaded.
	LastPlanned PlanInputs `json:"seen,omitzero"`
	Code        *run.Code  `json:"code,omitempty"`

	// Replan is the trigger of a plan that is owed although nothing new is asked.
	Replan string `json:"replan,omitempty"`

	Plan    *Plan    `json:"plan,omitempty"`
	Failure *Failure `json:"failure,omitempty"`

	// Snapshot is what destroy needs, and Settled what has been applied in full.
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	Applied  *Applied  `json:"settled,omitempty"`

	// Journal stays for as long as the state may lack something that it lists.
	// Doubts says so in words, and Dead are the runs that may have left a lock.
	Journal             *blob.Blob       `json:"journal,omitempty"`
	Doubts              string           `json:"doubts,omitempty"`
	PossibleLockHolders []run.LockHolder `json:"dead,omitempty"`

	Repeats Repeats `json:"repeats,omitzero"`

	// DestroyPrevented means that prevent_destroy has blocked a destroy. Only an edit can
	// remove that, so from then on destroy takes the Workspace's present code.
	DestroyPrevented bool `json:"protected,omitempty"`

	// StartedPlans and Actions are the latest plans applied and actions carried out, for
	// the statuses of their Approvals and WorkspaceActions.
	StartedPlans []StartedPlan   `json:"spent,omitempty"`
	Actions      []ActionOutcome `json:"actions,omitempty"`

	// Commits are the tokens of the latest commits, by which one whose reply was
	// lost is recognised.
	Commits []string `json:"commits,omitempty"`

	// ResourceVersion is that of the head that the record was read from.
	ResourceVersion string `json:"-"`
}

// An Owner is a Workspace. A cluster-scoped one has no namespace.
type Owner struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
}

// A Lease marks the active run. Only that run may write the state.
type Lease struct {
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	Kind    run.Kind  `json:"kind"`
	Destroy bool      `json:"destroy,omitempty"`
	Run     int       `json:"run,omitempty"`
	Trigger string    `json:"trigger,omitempty"`
	Started time.Time `json:"started"`
	Renewed time.Time `json:"renewed"`

	// Applying means that the run has begun to change the world.
	Applying bool `json:"applying,omitempty"`

	// Job names the run's, if it has one. The provider of that Shard can resume it,
	// for what is left of its Timeout.
	Job     string        `json:"job,omitempty"`
	Shard   string        `json:"shard,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

// InJob reports whether the lease is that of an apply that needs no provider to go on.
func (l *Lease) InJob() bool { return l != nil && l.Job != "" && l.Applying }

// State is where the state is, and what it last held.
type State struct {
	Location run.Location     `json:"location,omitzero"`
	Summary  run.StateSummary `json:"summary,omitzero"`

	// Engine is the name of the one that last applied.
	Engine string `json:"engine,omitempty"`

	// OwningConfig is the ID of the config under which the state was last applied, taken
	// over or imported.
	OwningConfig string `json:"keeper,omitempty"`

	// Exists means that an apply has succeeded, or that resources were adopted.
	Exists bool `json:"exists,omitempty"`

	// Adopted means that a new owner has yet to see an orphan's state in another
	// backend, and takes what it finds at that address.
	Adopted bool `json:"adopted,omitempty"`

	// Current is the number of the Version that is the built-in state. Unpushed is
	// that of one that still has to reach another backend.
	Current  int `json:"current,omitempty"`
	Unpushed int `json:"unpushed,omitempty"`

	// LastVersion is the highest number given to a Version.
	LastVersion int `json:"lastVersion,omitempty"`
}

// A Version is a stored state.
type Version struct {
	Number  int              `json:"number"`
	Summary run.StateSummary `json:"summary"`
	Content *blob.Blob       `json:"content"`
	Time    time.Time        `json:"time"`

	// Lease is that of the run that wrote it. Each run leaves one version.
	Lease    string `json:"lease,omitempty"`
	Recovery bool   `json:"recovery,omitempty"`

	// OwningConfig is the state's at the time.
	OwningConfig string `json:"keeper,omitempty"`
}

// PlanInputs is what a plan was asked.
type PlanInputs struct {
	Inputs  run.Digests `json:"inputs,omitzero"`
	Destroy bool        `json:"destroy,omitempty"`

	// Request is the value of crossplane.io/reconcile-requested-at.
	Request string `json:"request,omitempty"`

	// Replace is the UID of a Replace action.
	Replace string `json:"replace,omitempty"`
}

// A Plan is the saved plan that waits for the gate.
type Plan struct {
	ID    string    `json:"id"`
	Saved run.Plan  `json:"saved"`
	Made  time.Time `json:"made"`

	// Refreshed is when it was last made again, just before its apply.
	Refreshed time.Time `json:"refreshed,omitzero"`

	// Basis digests all of the id but the changes.
	Basis   string `json:"basis"`
	Run     int    `json:"run"`
	Trigger string `json:"trigger"`

	// Drift means that nothing new was asked: the world has changed.
	Drift bool `json:"drift,omitempty"`

	// PerpetualDiff means that applying this diff does not make it go away.
	PerpetualDiff bool `json:"restless,omitempty"`

	// Failures counts those in a row before this plan.
	Failures int `json:"failures,omitempty"`

	// Lost names what an interrupted apply made and the state lacks.
	Lost string `json:"lost,omitempty"`
}

// A Failure is the last run's.
type Failure struct {
	Message string    `json:"message"`
	Class   run.Class `json:"class,omitempty"`
	Count   int       `json:"count"`
	Time    time.Time `json:"time"`

	// NewCode means that the source has moved to something that does not plan.
	NewCode bool `json:"newCode,omitempty"`

	// Grants digests those under which a run was refused.
	Grants string `json:"grants,omitempty"`
}

// A Snapshot holds the inputs and the code of the last apply that was started.
type Snapshot struct {
	Inputs *blob.Blob `json:"inputs"`
	Code   run.Code   `json:"code"`
}

// Applied identifies inputs and code that have been applied.
type Applied struct {
	Inputs   string `json:"inputs,omitempty"`
	Code     string `json:"code,omitempty"`
	Origin   string `json:"origin,omitempty"`
	Revision string `json:"revision,omitempty"`
}

// Repeats counts how often in a row one diff has been applied.
type Repeats struct {
	Shape string `json:"shape,omitempty"`
	Count int    `json:"count,omitempty"`
}

// StartedPlan is a plan whose apply was started.
type StartedPlan struct {
	ID     string     `json:"id"`
	Counts run.Counts `json:"counts"`
	Run    int        `json:"run"`
}

// An ActionOutcome is that of a WorkspaceAction.
type ActionOutcome struct {
	UID     string `json:"uid"`
	Failed  bool   `json:"failed,omitempty"`
	Message string `json:"message"`
}

// Version returns the version with a number, or nil.
func (r *Record) Version(number int) *Version {
	if i := slices.IndexFunc(r.Versions, func(v Version) bool { return v.Number == number }); i >= 0 {
		return &r.Versions[i]
	}
	return nil
}

// Content returns the content of the version with a number, or nil.
func (r *Record) Content(number int) *blob.Blob {
	if v := r.Version(number); v != nil {
		return v.Content
	}
	return nil
}

// Outcome returns that of the action with a UID, or nil.
func (r *Record) Outcome(uid string) *ActionOutcome {
	if i := slices.IndexFunc(r.Actions, func(o ActionOutcome) bool { return o.UID == uid }); i >= 0 {
		return &r.Actions[i]
	}
	return nil
}

// Blobs returns every place in the record that holds a blob.
func (r *Record) Blobs() []**blob.Blob {
	places := []**blob.Blob{&r.Outputs, &r.Files, &r.Journal}
	for i := range r.Versions {
		places = append(places, &r.Versions[i].Content)
	}
	if c := r.Code; c != nil {
		places = append(places, &c.Source, &c.Modules, &c.Lock)
	}
	if s := r.Snapshot; s != nil {
		places = append(places, &s.Inputs, &s.Code.Source, &s.Code.Modules, &s.Code.Lock)
	}
	if p := r.Plan; p != nil {
		places = append(places, &p.Saved.File, &p.Saved.Files, &p.Saved.Journal, &p.Saved.Sensitive)
	}
	return slices.DeleteFunc(places, func(b **blob.Blob) bool { return *b == nil })
}
