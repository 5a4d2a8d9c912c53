package lifecycle

import (
	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/record"
)

// FilesImported records files that runs made elsewhere. Like a state they stay with
// their config, and no earlier plan or folder fits them.
func FilesImported(r *record.Record, o *Order, files *blob.Blob) {
	r.Files, r.State.OwningConfig = files, o.Inputs.Config.ID()
	r.Epoch++
	r.Plan, r.Replan = nil, TriggerAction
}
