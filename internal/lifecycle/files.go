package lifecycle

import (
	"github.com/provideriac/provider-iac/internal/blob"
	"github.com/provideriac/provider-iac/internal/store"
)

// FilesImported records files that runs made elsewhere. Like a state they stay with
// their config, and no earlier plan or folder fits them.
func FilesImported(r *store.Record, o *Order, files *blob.Blob) {
	r.Files, r.State.Keeper = files, o.Inputs.Config.ID()
	r.Epoch++
	r.Plan, r.Replan = nil, TriggerAction
}
