// Package run describes a run: one execution of OpenTofu or Terraform for one Workspace.
// It holds what the scheduler asks of an Executor and what comes back, as plain data that
// survives JSON, because a run may take place in another pod.
package run

import (
	"context"

	"github.com/provideriac/provider-iac/internal/model/blob"
)

// An Executor carries out runs, with one method for each kind.
//
// When ctx ends, the run is interrupted. A result is valid even beside an error: it holds the
// log, and after an apply the state. An Executor never changes the request that it is given.
type Executor interface {
	Plan(ctx context.Context, req PlanRequest, observer Observer) (PlanResult, error)
	Apply(ctx context.Context, req ApplyRequest, observer Observer) (ApplyResult, error)
	Preview(ctx context.Context, req PreviewRequest, observer Observer) (PreviewResult, error)
	Unlock(ctx context.Context, req UnlockRequest, observer Observer) (UnlockResult, error)
	PullState(ctx context.Context, req PullStateRequest, observer Observer) (PullStateResult, error)
	PushState(ctx context.Context, req PushStateRequest, observer Observer) (PushStateResult, error)
}

// A Kind names a method of an Executor. It is stored in leases.
type Kind string

// The kinds of run.
const (
	KindPlan    Kind = "Plan"
	KindApply   Kind = "Apply"
	KindPreview Kind = "Preview"
	KindUnlock  Kind = "Unlock"
	KindPull    Kind = "Pull"
	KindPush    Kind = "Push"
)

// An Observer hears from a run while it is under way, one call at a time. The methods that
// return an error return only once the news is committed to the store, and the error ends the
// run. The other methods write nothing to the cluster, so a slow API server cannot hold them up.
type Observer interface {
	// StateFound reports the state that the run is about to work on. A preview does not call it.
	StateFound(found FoundState) error

	// ApplyStarting reports that the next thing the run does is change infrastructure.
	ApplyStarting() error

	// Checkpoint reports something that must survive a crash.
	Checkpoint(checkpoint Checkpoint) error

	// Progress reports how far an apply has come, with the new lines of its scrubbed log.
	Progress(progress Progress, log []string)

	// WaitingForJob says what the run's Job waits for. The message is empty once the wait is over.
	WaitingForJob(message string)
}

// A Checkpoint is a change to what the store holds for a run. It may set any of its fields.
type Checkpoint struct {
	// State is the state as it now is.
	State *State

	// Unpushed is a state that its backend would not take. Pushed means that the backend
	// has now taken the one in the request.
	Unpushed *State
	Pushed   bool

	// Journal holds the apply's Journal as it now is.
	Journal *blob.Blob

	// Entries adds to the apply's write-ahead journal.
	Entries *JournalAppend

	// Unsettled means that the write-ahead journal in the request has been folded into the state.
	// It is the value for WriteAhead.Unsettled.
	Unsettled *blob.Blob
}

// Progress counts an apply's finished changes.
type Progress struct {
	Done  int `json:"Done"`
	Total int `json:"Total"`
}
