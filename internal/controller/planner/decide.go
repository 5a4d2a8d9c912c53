package planner

import (
	"time"

	"github.com/provideriac/provider-iac/apis/namespaced/v1beta1"
)

// Why a preview is made.
const (
	triggerPush      = "Push"
	triggerCommand   = "Command"
	triggerWorkspace = "Workspace"
)

// A need is what to do about one Workspace's preview.
type need struct {
	// trigger is empty unless a preview has to be made, which is not before at.
	trigger string
	at      time.Time

	// answered means that the last result can be shown meanwhile.
	answered bool
}

// A history is when things happened to a preview.
type history struct {
	// basis is the Workspace's, and has been since steady.
	basis  string
	steady time.Time

	// tried is the basis of the last attempt, and retry when a failure that may pass is due for another.
	tried string
	retry time.Time
}

// decide compares what was last planned, if anything, with what is wanted. A change of
// the Workspace counts once it has been calm for a while, since an edit is followed
// by an apply.
func decide(last *v1beta1.PreviewSpec, want v1beta1.PreviewSpec, h history, calm time.Duration) need {
	switch {
	case last == nil || last.Commit != want.Commit:
		return need{trigger: triggerPush}
	case last.Command < want.Command:
		return need{trigger: triggerCommand}
	case last.Basis == "" && (h.tried == want.Basis || h.retry.Before(h.steady.Add(calm))):
		return need{trigger: triggerWorkspace, at: h.retry, answered: true}
	case last.Basis != want.Basis && want.Basis != "":
		return need{trigger: triggerWorkspace, at: h.steady.Add(calm), answered: true}
	}
	return need{answered: true}
}
