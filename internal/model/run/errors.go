package run

import (
	"errors"
	"fmt"
)

// Class says what happens after an error.
type Class string

// Classes of error.
const (
	// Failed runs are tried again.
	Failed Class = ""

	// Blocked ones need a person to change something.
	Blocked Class = "Blocked"

	// Refused ones are Blocked for want of a grant, and are tried again as soon as
	// the grants change.
	Refused Class = "Refused"

	// Protected is a destroy that prevent_destroy blocks.
	Protected Class = "Protected"

	// Stale is a saved plan that can no longer be applied, or a preview that came at
	// the wrong moment. A new one is made.
	Stale Class = "Stale"

	// Interrupted runs were stopped by the provider, and are taken up again at once.
	Interrupted Class = "Interrupted"
)

// An Error has a message that is fit to show, and a class.
type Error struct {
	Class   Class  `json:"Class"`
	Message string `json:"Message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error of a class.
func Errorf(class Class, format string, args ...any) error {
	return &Error{Class: class, Message: fmt.Sprintf(format, args...)}
}

// Blockedf returns an error that needs a person.
func Blockedf(format string, args ...any) error {
	return Errorf(Blocked, format, args...)
}

// ClassOf returns an error's class.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return Failed
}
