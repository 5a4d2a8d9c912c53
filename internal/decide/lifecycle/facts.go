// Package lifecycle decides what a Workspace does next, what its status says,
// and what each run's result does to its record. It is pure: no I/O, no clock.
package lifecycle

import (
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// Facts are all that a decision rests on.
type Facts struct {
	Now    time.Time
	Record *record.Record

	// Name is the Workspace's, and Tenant whom it is for.
	Name   string
	Tenant v1beta1.Tenant

	// Inputs are nil if they are Blocked, or an output has yet to come. While
	// Deleting they are those for destroy.
	Inputs  *run.Inputs
	Digests run.Digests
	Blocked string

	// Grants are what runs of the inputs may load. Withdrawn says what the code
	// that was last planned has that they no longer cover.
	Grants    run.Grants
	Withdrawn string

	// Foreign says why the record's state may not be used under the inputs' config.
	// Only state actions can run, and without the files that came with that state.
	Foreign string

	// Waiting says which other Workspace has to go first.
	Waiting string

	Rules Rules

	// Revision is the source's, or its artifact's Stamp, if it is followed and known.
	Revision string

	// Request is the value of crossplane.io/reconcile-requested-at.
	Request string

	// Approved means that an Approval names the record's plan.
	Approved bool

	// Actions are those not yet carried out, oldest first.
	Actions []Action

	Paused   bool
	Deleting bool

	// Unreadable means that Record only stands in for one that cannot be read.
	Unreadable bool

	// PresentCode means that destroy takes the Workspace's present code.
	PresentCode bool

	// LeaseExpired means that the record's lease belongs to a run that is dead.
	LeaseExpired bool

	Activity Activity
}

// Rules say what may be applied, and when to look.
type Rules struct {
	Approval v1beta1.ApprovalPolicy
	Drift    v1beta1.DriftPolicy
	Windows  []Window

	// Schedule, if set, takes the place of Poll.
	Schedule Schedule
	Poll     time.Duration
	Timeout  time.Duration

	// What the management policies allow.
	MayCreate, MayUpdate, MayDelete bool

	RequireExistingState bool

	// Logging copies the engine's log to the provider's.
	Logging bool
}

// An Action is a WorkspaceAction.
type Action struct {
	UID       string
	Namespace string
	Name      string
	Spec      v1beta1.WorkspaceActionSpec

	// Refusal says why no grant allows it.
	Refusal string
}

// Activity is what this process is doing and remembers for a Workspace. None of
// it is stored, so that a check that finds nothing writes nothing.
type Activity struct {
	// Queued waits for its turn, or Running has had it.
	Queued  *Step
	Running *Step

	// Access is the digest of the inputs that Running works with.
	Access   string
	Progress run.Progress

	// Trouble is why the store does not take what Running has to commit.
	Trouble string

	// Held is what the Job of Running waits for.
	Held string

	// LastCheck is when the last plan ended, and Jitter, within ±0.1, shifts the
	// next. Before the first, LastCheck is the first sight of the Workspace and
	// Jitter is within -1 and 0, which spreads the checks after a restart.
	LastCheck time.Time
	Jitter    float64

	// Revisions are those that the last plan was asked for and found.
	Revisions []string
}

// Verb says what a Step does.
type Verb string

// Verbs.
const (
	// Plan and Apply are runs, and so is Act, which carries out a state action.
	Plan  Verb = "Plan"
	Apply Verb = "Apply"
	Act   Verb = "Act"

	// Recover closes the books on a dead run.
	Recover Verb = "Recover"

	// Release lets a deleted Workspace go.
	Release Verb = "Release"
)

// Triggers say why a plan is made.
const (
	TriggerInputs      = "Inputs"
	TriggerCredentials = "Credentials"
	TriggerSource      = "Source"
	TriggerGrants      = "Grants"
	TriggerCheck       = "Check"
	TriggerRequest     = "Request"
	TriggerAction      = "Action"
	TriggerRetry       = "Retry"
	TriggerRecovery    = "Recovery"
	TriggerRefresh     = "Refresh"
	TriggerVerify      = "Verify"
	TriggerDeletion    = "Deletion"
)

// A Step is the next thing to do.
type Step struct {
	Verb    Verb
	Trigger string
	Destroy bool

	// Quiet plans leave no trace unless they find something.
	Quiet bool

	Action *Action
}

// Routine reports whether the step can wait for edits.
func (s *Step) Routine() bool {
	return s.Verb == Plan && s.Trigger == TriggerCheck
}

// An Order is a step with all that it takes to carry it out.
type Order struct {
	Step
	Facts

	// Snapshot holds the Inputs, for the store.
	Snapshot *blob.Blob

	// Resume means that the step is under way already, in the Job that the record's lease names.
	Resume bool
}

// A Decision is the next step and the status.
type Decision struct {
	Step *Step

	// Cancel means that the running plan is no longer wanted.
	Cancel bool

	Phase   v1beta1.Phase
	Message string

	// Ready means that the present inputs have been applied.
	Ready bool

	// Plan is the one to show.
	Plan *record.Plan

	// Recheck, if set, is when the decision changes by itself.
	Recheck time.Time
}
