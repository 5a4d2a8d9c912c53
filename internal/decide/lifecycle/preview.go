package lifecycle

import (
	"cmp"

	"github.com/provideriac/provider-iac/internal/model/reason"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// CheckPreview returns why a pull request cannot be planned against the Workspace's state, or
// nil if it can. An error of the class run.Stale goes away by itself.
func CheckPreview(f *Facts) error {
	r := f.Record
	switch {
	case f.Blocked != nil || f.ConfigMismatch != nil:
		return run.Blockedf(reason.PreviewImpossible, "The Workspace is Blocked: %s", cmp.Or(f.Blocked, f.ConfigMismatch).Message)
	case f.Paused:
		return run.Blockedf(reason.PreviewImpossible, "The Workspace is paused, so nothing runs for it.")
	case f.Inputs == nil || f.Deleting || f.Inputs.Source == nil || r.Lease != nil || r.State.Unpushed != 0:
		return run.Stalef("The Workspace is busy. %s", f.Waiting.Text())
	case Decide(*f).Step.Is(Apply):
		// A preview clears the work folder, which the apply is about to use.
		return run.Stalef("The Workspace is about to apply a plan.")
	case r.Plan != nil && r.Plan.Saved.Partial:
		return run.Stalef("The Workspace's pending plan needs files that are only in its folder, which a preview would clear. Have that plan applied first.")
	case f.Inputs.Artifact != nil && f.Inputs.Artifact.Includes:
		return run.Blockedf(reason.PreviewImpossible, "%s has spec.include, which a preview cannot follow, since it fetches from git. Call the other repository as a module.", f.Inputs.Artifact.Object)
	case r.State.Location.Address == "" && r.Failure == nil:
		return run.Stalef("The Workspace has yet to make its first plan.")
	case r.State.Location.Address == "":
		return run.Blockedf(reason.PreviewImpossible, "The Workspace has never got as far as its state: %s", r.Failure.Message)
	}
	return nil
}

// PreviewBaseRequest returns the base of a request for a preview. It holds nothing that would
// make the run release a lock or push a state.
func PreviewBaseRequest(f Facts) run.BaseRequest {
	req := (&Order{Facts: f}).BaseRequest()
	req.State.PossibleLockHolders, req.State.Unpushed = nil, nil
	return req
}
