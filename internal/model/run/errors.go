package run

import (
	"errors"
	"fmt"

	"github.com/provideriac/provider-iac/internal/model/reason"
)

// A Class says what happens after an error. It is part of the store's format.
type Class string

// The classes of error.
const (
	// Failed means that the run is tried again, with backoff.
	Failed Class = ""

	// Blocked means that a person has to change something.
	Blocked Class = "Blocked"

	// Refused is Blocked for lack of a grant. The run is tried again as soon as the grants change.
	Refused Class = "Refused"

	// Protected means that prevent_destroy blocks a destroy.
	Protected Class = "Protected"

	// Stale means that a saved plan can no longer be applied, or that a preview came at the
	// wrong moment. A new plan or preview is made.
	Stale Class = "Stale"

	// Interrupted means that the provider stopped the run. It plans again at once.
	Interrupted Class = "Interrupted"
)

// An Error has a message for people, a reason for programs, and a class that decides what
// happens next. A Job's pod sends it as JSON, so the JSON names must not change.
type Error struct {
	Class   Class  `json:"Class"`
	Message string `json:"Message"`

	// Reason may be empty for the classes Failed, Stale and Interrupted. The Workspace then
	// shows the kind of run that failed, as in PlanFailed.
	Reason reason.Reason `json:"Reason,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Failedf returns an error that may go away when the run is tried again.
func Failedf(why reason.Reason, format string, args ...any) error {
	return &Error{Class: Failed, Reason: why, Message: fmt.Sprintf(format, args...)}
}

// Blockedf returns an error that a person has to fix.
func Blockedf(why reason.Reason, format string, args ...any) error {
	return &Error{Class: Blocked, Reason: why, Message: fmt.Sprintf(format, args...)}
}

// Refusedf returns an error that a new grant would fix.
func Refusedf(why reason.Reason, format string, args ...any) error {
	return &Error{Class: Refused, Reason: why, Message: fmt.Sprintf(format, args...)}
}

// Stalef returns an error of the class Stale.
func Stalef(format string, args ...any) error {
	return &Error{Class: Stale, Message: fmt.Sprintf(format, args...)}
}

// Interruptedf returns an error of the class Interrupted.
func Interruptedf(format string, args ...any) error {
	return &Error{Class: Interrupted, Message: fmt.Sprintf(format, args...)}
}

// Rewordf returns an error with the class and the reason of err, and a new message.
func Rewordf(err error, format string, args ...any) error {
	reworded := AsError(err)
	reworded.Message = fmt.Sprintf(format, args...)
	return reworded
}

// AsError returns err's whole message with the class and the reason of the Error that it
// wraps, if any. It returns nil for nil.
func AsError(err error) *Error {
	if err == nil {
		return nil
	}
	flat := &Error{Message: err.Error()}
	if wrapped, ok := errors.AsType[*Error](err); ok {
		flat.Class, flat.Reason = wrapped.Class, wrapped.Reason
	}
	return flat
}

// ClassOf returns the class of an error, which is Failed unless it wraps an Error.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return Failed
}

// ReasonOf returns the reason of an error, which is empty unless it wraps an Error.
func ReasonOf(err error) reason.Reason {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return ""
}
