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

// A decision says what to do about one Workspace's preview.
type decision struct {
	// trigger is empty unless a new preview is needed. That preview must not start before at.
	trigger string
	at      time.Time

	// hasResult is true if the last result can be shown in the meantime.
	hasResult bool
}

// A previewHistory holds what decide needs to know about earlier changes and attempts.
type previewHistory struct {
	// basis is the Workspace's Track.Basis, which last changed at basisSince.
	basis      string
	basisSince time.Time

	// triedBasis is the basis of the last attempt. If that attempt had a transient failure, the
	// next is due at retryAt.
	triedBasis string
	retryAt    time.Time
}

// decide compares the last preview, if any, with the wanted one. After a change to the Workspace it
// waits for the debounce time, because an edit is usually followed by an apply, which changes the
// basis again.
func decide(last *v1beta1.PreviewSpec, want v1beta1.PreviewSpec, h previewHistory, debounce time.Duration) decision {
	switch {
	case last == nil || last.Commit != want.Commit:
		return decision{trigger: triggerPush}
	case last.Command < want.Command:
		return decision{trigger: triggerCommand}
	case last.Basis == "" && (h.triedBasis == want.Basis || h.retryAt.Before(h.basisSince.Add(debounce))):
		return decision{trigger: triggerWorkspace, at: h.retryAt, hasResult: true}
	case last.Basis != want.Basis && want.Basis != "":
		return decision{trigger: triggerWorkspace, at: h.basisSince.Add(debounce), hasResult: true}
	}
	return decision{hasResult: true}
}
