// Package journal is the write-ahead journal of an apply. An engine that is killed has not saved
// all that it did, so each call that changes a resource is committed before the provider gets it,
// and each reply before the engine gets it.
//
// A Plan lists the operations that an apply will carry out. During the apply, a Writer matches
// calls with those operations, and produces the entries. After a crash, Read replays the entries
// into a History, which folds them into the last state that was saved.
package journal

import (
	"encoding/json"

	"github.com/provideriac/provider-iac/internal/model/run"
)

// An entry is one line of the journal. Exactly one field is set. The JSON of an entry, and of all
// that it holds, is part of the store's format.
type entry struct {
	Header *header `json:"header,omitempty"`
	Step   *step   `json:"step,omitempty"`
	Begin  *begin  `json:"begin,omitempty"`
	Answer *answer `json:"answer,omitempty"`
	Match  *match  `json:"match,omitempty"`
	End    *end    `json:"end,omitempty"`
}

// An end says that the engine has exited, and that all of its steps are in the journal.
type end struct {
	// Abrupt means that calls were cut short, so that an error does not show that nothing was made.
	Abrupt bool `json:"abrupt,omitempty"`
}

// A header is the first entry. Nothing is changed until it has been committed.
type header struct {
	Plan *Plan `json:"plan"`

	// Proxied lists the providers whose calls are in the journal. Of the other providers, the
	// journal has only the steps, which trail the engine.
	Proxied []string `json:"proxied,omitempty"`
}

// A step is what the engine has printed about an operation.
type step struct {
	Operation int       `json:"operation"`
	Stage     run.Stage `json:"stage"`

	// ID is the id of the object that a finished create has made, if it has one.
	ID string `json:"id,omitempty"`
}

// A begin says that a call is about to go to its provider. Calls are numbered from 0, in the
// order of their begins.
type begin struct {
	Provider string     `json:"provider"`
	Type     string     `json:"type"`
	Action   run.Action `json:"action"`

	// Groups lists the groups of the operations that the call may belong to.
	Groups []int `json:"groups,omitempty"`

	// Hint says how to find the object of a create in the cloud.
	Hint string `json:"hint,omitempty"`
}

// An answer says how a call has ended. A call whose result is not known has no answer.
type answer struct {
	Call int `json:"call"`

	// Object is nil if the provider returned none. Failed means that the provider reported an
	// error, or that the call was never sent.
	Object *object `json:"object,omitempty"`
	Failed bool    `json:"failed,omitempty"`
}

// A match says which operation a call belongs to.
type match struct {
	Call      int `json:"call"`
	Operation int `json:"operation"`
}

// An object is what a provider has returned, with the names and the encoding of a state file.
type object struct {
	SchemaVersion   int64           `json:"schema_version"`
	Attributes      json.RawMessage `json:"attributes"`
	Sensitive       json.RawMessage `json:"sensitive_attributes,omitempty"`
	Private         []byte          `json:"private,omitempty"`
	Identity        json.RawMessage `json:"identity,omitempty"`
	IdentityVersion int64           `json:"identity_schema_version,omitempty"`
}
