package run

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
)

// A Job says that a config's runs take place in pods of their own. It is part of
// the store's format.
type Job struct {
	ServiceAccount string `json:"serviceAccount,omitempty"`

	// Template is the config's podTemplate. Image and Mounts repeat what in it
	// matters outside Kubernetes.
	Template json.RawMessage `json:"template,omitempty"`
	Image    string          `json:"image,omitempty"`
	Mounts   []HostPath      `json:"mounts,omitempty"`
}

// NewJobName returns a name for a run's Job, which is also its pod's host name.
func NewJobName() string { return "iac-" + strings.ToLower(rand.Text()[:16]) }

// A HandoverCause interrupts a run because this process can no longer see it through. An
// apply that lives elsewhere is left running, and Execute returns ErrDetached.
type HandoverCause string //nolint:errname // It reads better as a cause.

func (l HandoverCause) Error() string { return string(l) }

// ErrDetached means that a run goes on without this process. Its lease stays, for
// whoever resumes it.
var ErrDetached = errors.New("the run goes on in its Job")
