package backend

import (
	"context"

	"github.com/provideriac/provider-iac/internal/exec/workdir"
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
)

// Mend writes the built-in state back from the folder, if the store has lost or damaged it. Runs read
// the folder's copy, so nobody would notice otherwise until that too is gone. It returns the state's
// new content, or nil if there was nothing to mend.
func Mend(ctx context.Context, folder workdir.Folder, in *run.Inputs, stored run.StoredState, blobs blob.Loader, observer run.Observer) (*blob.Blob, error) {
	if stored.Content == nil || stored.Content.Data != nil {
		return nil, nil //nolint:nilnil // Such a state has come with its record.
	}
	content, err := folder.Read(stateFile(folder, workspaceName("", in)))
	// A store that is out of reach has lost nothing, and the run can do without it.
	if err != nil || blob.Sum(content) != stored.Content.Digest || !blob.IsLost(blob.Check(ctx, blobs, stored.Content)) {
		return nil, nil //nolint:nilnil,nilerr // Opening the state reports damage that cannot be mended.
	}
	mended := blob.Of(content)
	mended.Rewrite = true
	return mended, observer.Checkpoint(run.Checkpoint{State: &run.State{Summary: stored.Summary, Content: mended}})
}
