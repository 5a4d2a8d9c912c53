// Package run is the seam between deciding and doing: what is asked of a run,
// and what comes back. Everything in it is plain data that survives JSON.
package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/provideriac/provider-iac/internal/model/address"
	"github.com/provideriac/provider-iac/internal/model/blob"
)

// An Executor carries out runs.
type Executor interface {
	// Execute carries out one run. The callback returns once its event is
	// committed, and an error from it ends the run. When ctx ends the run is
	// interrupted. The Result counts even beside an error: it holds the state.
	Execute(ctx context.Context, req Request, emit func(Event) error) (Result, error)
}

// Kind says what a run does.
type Kind string

// Kinds of run.
const (
	KindPlan   Kind = "Plan"
	KindApply  Kind = "Apply"
	KindUnlock Kind = "Unlock"
	KindPull   Kind = "Pull"
	KindPush   Kind = "Push"

	// KindPreview plans other code against the state, and leaves nothing.
	KindPreview Kind = "Preview"
)

// A Request asks for one run.
type Request struct {
	Kind    Kind   `json:"Kind"`
	Destroy bool   `json:"Destroy"`
	Inputs  Inputs `json:"Inputs"`

	// Job names the run's, if it has one and that is recorded. Resume means that it
	// is applying already.
	Job    string `json:"Job"`
	Resume bool   `json:"Resume"`

	// Tenant is the state's. Runs of different ones share no cached verdicts.
	Tenant string `json:"Tenant"`

	// Grants say what the run may load. An Exempt run needs none: it is a destroy,
	// or an action before one, with the code of the last apply.
	Grants          Grants `json:"Grants"`
	UsesAppliedCode bool   `json:"Exempt"`

	// AppliedInputs holds the inputs of the last apply, whose secrets the state still has.
	AppliedInputs *blob.Blob `json:"Applied"`

	// Folder names the run's folder, which is the same for every run of a state.
	Folder string `json:"Folder"`

	// RecordID tells this state from an earlier one of the same name, and Epoch counts
	// the times that it was put up for change. A folder left by another life or
	// epoch is out of date.
	RecordID string `json:"Life"`
	Epoch    int    `json:"Epoch"`

	// Code is what was fetched earlier for this source. With KeepCode it is used
	// even if the source has moved.
	Code     *Code `json:"Code"`
	KeepCode bool  `json:"KeepCode"`

	// Revision is the source's present revision, or its artifact's Stamp, if it is known.
	Revision string `json:"Revision"`

	// Summary is that of the state, and State its content if it is built-in.
	Summary StateSummary `json:"Summary"`
	State   *blob.Blob   `json:"State"`

	// Files are those that earlier runs made.
	Files *blob.Blob `json:"Files"`

	// Journal, Dead and Unpushed are what runs that ended badly left behind.
	Journal             *blob.Blob   `json:"Journal"`
	PossibleLockHolders []LockHolder `json:"Dead"`
	Unpushed            *blob.Blob   `json:"Unpushed"`

	Plan    PlanRequest `json:"Plan"`
	Apply   *Plan       `json:"Apply"`
	Preview *Preview    `json:"Preview"`

	// Push is the state that KindPush writes, and LockID what KindUnlock releases.
	Push   *blob.Blob `json:"Push"`
	LockID string     `json:"LockID"`
}

// A PlanRequest holds what only a plan needs.
type PlanRequest struct {
	// Quiet plans take no lock, since nothing records that they ran.
	Quiet bool `json:"Quiet"`

	// AppliedCode identifies the code that is applied with these inputs. An empty
	// plan of that code is not worth saving.
	AppliedCode string `json:"Settled"`

	// OnlyIfChanged skips the plan if the code is still that of Request.Code.
	OnlyIfChanged bool `json:"OnlyIfChanged"`

	Upgrade bool     `json:"Upgrade"`
	Replace []string `json:"Replace"`
}

// A Preview names the code to plan in the place of the source's.
type Preview struct {
	// Source serves Commit under its Ref. Key, if set, is for that fetch alone.
	Source address.Address `json:"Source"`
	Commit string          `json:"Commit"`
	Key    *address.Key    `json:"Key"`

	// Changed are the paths that the commit's pull request changes. Unless the code
	// loads one of them, the run is Skipped. Nil means any.
	Changed []string `json:"Changed"`

	// Location is where the state has to be.
	Location Location `json:"Location"`
}

// Code is a module with all that it calls. It is part of the store's format.
type Code struct {
	// Address is Inputs.CodeAddress, and Origin the source's address in print.
	Address  string `json:"address"`
	Origin   string `json:"origin,omitempty"`
	Revision string `json:"revision,omitempty"`
	Subdir   string `json:"subdir,omitempty"`

	// Artifact is the digest of the Flux artifact that the code came in.
	Artifact string `json:"artifact,omitempty"`

	// Identity covers what the engine loads, provider versions included.
	Identity     string       `json:"identity"`
	Requirements Requirements `json:"loads,omitzero"`

	// LoadablePaths holds the folders and files of the source that can be part of Identity.
	LoadablePaths LoadablePaths `json:"reach,omitempty"`

	// TenantCodeAllowed means that the grants allowed tenant code when it was loaded.
	TenantCodeAllowed bool `json:"trusted,omitempty"`

	Source  *blob.Blob `json:"source,omitempty"`
	Modules *blob.Blob `json:"modules,omitempty"`
	Lock    *blob.Blob `json:"lock,omitempty"`
}

// Same reports whether other code, from whichever revision, would do just as well.
func (c *Code) Same(other *Code) bool {
	return c != nil && c.Identity == other.Identity && c.TenantCodeAllowed == other.TenantCodeAllowed && Digest(c.Requirements) == Digest(other.Requirements) &&
		slices.Equal(c.LoadablePaths, other.LoadablePaths)
}

// A LoadablePaths is a list of paths from the top of a source, each with all that is under it.
type LoadablePaths []string

// Covers reports whether a path is within reach. Any is, of a reach that is not known.
func (r LoadablePaths) Covers(path string) bool {
	return len(r) == 0 || slices.ContainsFunc(r, func(top string) bool {
		return top == "." || strings.HasPrefix(path+"/", top+"/")
	})
}

// A LockHolder is where and when a run was alive, by which its locks are recognised.
// It is part of the store's format.
type LockHolder struct {
	Host  string    `json:"host"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// An Event is news from a run. Any of its fields may be set.
type Event struct {
	// Found is the state that the run is about to work on.
	Found *FoundState `json:"Found"`

	// Starting means that the next thing the run does is change the world.
	Starting bool `json:"Starting"`

	// State is the state as it now is.
	State *State `json:"State"`

	// Unpushed is a state that its backend would not take, and Pushed means that
	// it now has.
	Unpushed *State `json:"Unpushed"`
	Pushed   bool   `json:"Pushed"`

	Journal  *blob.Blob `json:"Journal"`
	Progress *Progress  `json:"Progress"`

	// Waiting says what the run's Job waits for, or is empty once it no longer does.
	Waiting *string `json:"Waiting"`

	// Log holds new lines of the engine's log, scrubbed.
	Log []string `json:"Log"`
}

// Progress counts an apply's finished changes.
type Progress struct {
	Done  int `json:"Done"`
	Total int `json:"Total"`
}

// A Location says where a state is. It is part of the store's format.
type Location struct {
	// Backend is empty for built-in state.
	Backend string `json:"backend,omitempty"`

	// Address is a digest that two ways to one state have in common.
	Address string `json:"address,omitempty"`

	// Description is for people.
	Description string `json:"description,omitempty"`
}

// FoundState is a state and its place.
type FoundState struct {
	Location Location `json:"Location"`
	State    State    `json:"State"`

	// DefaultResources counts the resources in the default workspace of the
	// module's own backend, if the state is empty and its workspace was not chosen.
	DefaultResources int `json:"DefaultResources"`

	// Reserved means that the place is one that a shared config keeps for this
	// tenant in its own backend, so that what is there is the config's work.
	Reserved bool `json:"Reserved"`
}

// A State describes the engine's state.
type State struct {
	Summary StateSummary `json:"Summary"`

	// Content is set if the store should keep the state.
	Content *blob.Blob `json:"Content"`
}

// A StateSummary is what is known of a state without reading it. It is part of the
// store's format.
type StateSummary struct {
	Lineage   string `json:"lineage,omitempty"`
	Serial    int64  `json:"serial,omitempty"`
	Resources int    `json:"resources,omitempty"`
}

// A Result is what a run came to.
type Result struct {
	// Revision is that of the source, and Identity that of the code, if the run got
	// as far as having them.
	Revision string `json:"Revision"`
	Identity string `json:"Identity"`

	// Skipped means that PlanRequest.OnlyIfChanged or Preview.Changed spared the plan.
	Skipped bool `json:"Skipped"`

	// Code is what a plan loaded, or Request.Code if that will do as well.
	Code *Code `json:"Code"`

	// Plan is nil if there is nothing to do. Report describes it.
	Plan   *Plan  `json:"Plan"`
	Report Report `json:"Report"`

	// Lost names the finished creates in Request.Journal that the state lacks.
	Lost []string `json:"Lost"`

	// State is the state after a run that could change it, or pulled it.
	State *State `json:"State"`

	// Unpushed is a state that its backend would not take.
	Unpushed *State `json:"Unpushed"`

	// StateComplete means that the state holds all that the apply did. Otherwise Journal
	// says what it may lack.
	StateComplete bool       `json:"Whole"`
	Journal       *blob.Blob `json:"Journal"`

	// InFlight names the changes that were begun and did not succeed, and Made the
	// creates that did.
	InFlight string `json:"InFlight"`
	Made     string `json:"Made"`

	// MayHoldLock means that the engine may have left its lock on the state.
	MayHoldLock bool `json:"MayHoldLock"`

	// Outputs holds the state's Outputs, and Files those that the run made.
	Outputs *blob.Blob `json:"Outputs"`
	Files   *blob.Blob `json:"Files"`

	// Warning is something that went less than well.
	Warning string `json:"Warning"`

	// Log is the log's tail, and LogEnd the lines that no Event has carried.
	Log    string   `json:"Log"`
	LogEnd []string `json:"LogEnd"`
}
