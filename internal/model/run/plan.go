package run

import (
	"fmt"
	"strings"

	"github.com/provideriac/provider-iac/internal/model/blob"
)

// A Plan is a saved plan. It is part of the store's format.
type Plan struct {
	File *blob.Blob `json:"file"`

	// Files holds the files that runs made, which the apply may need. Partial means that some
	// were over the size limit, so that the plan can be applied only in the same work folder.
	Files   *blob.Blob `json:"files,omitempty"`
	Partial bool       `json:"partial,omitempty"`

	// Journal lists the planned changes, none of them started.
	Journal *blob.Blob `json:"journal,omitempty"`

	// Operations holds the journal.Plan for the apply's write-ahead journal. A plan of an earlier
	// release has none.
	Operations *blob.Blob `json:"operations,omitempty"`

	// Sensitive lists the values that the plan marks as sensitive, so that the apply can hide them.
	Sensitive *blob.Blob `json:"sensitive,omitempty"`

	// The plan can be applied only with this engine version, and to this state.
	EngineVersion string       `json:"engineVersion"`
	State         StateSummary `json:"state"`

	Counts Counts `json:"counts"`

	// Changes is a digest of the changes with their values. Shape is a digest of only their
	// addresses and actions.
	Changes string `json:"changes,omitempty"`
	Shape   string `json:"shape,omitempty"`

	// Destructive plans delete, replace or forget a resource.
	Destructive bool `json:"destructive,omitempty"`

	// Addresses lists the resources that change, for people. Drifted lists those among them
	// that had been changed outside the engine.
	Addresses string `json:"addresses,omitempty"`
	Drifted   string `json:"drifted,omitempty"`

	// PiledUp lists, for people, the deposed objects of the resources whose create_before_destroy
	// replacement has failed twice or more, and that the plan would replace once more.
	PiledUp string `json:"piledUp,omitempty"`
}

// Counts count a plan's changes. They are part of the store's format.
type Counts struct {
	Add     int `json:"add,omitempty"`
	Change  int `json:"change,omitempty"`
	Destroy int `json:"destroy,omitempty"`
	Other   int `json:"other,omitempty"`
}

// Empty reports whether nothing changes.
func (c Counts) Empty() bool { return c == Counts{} }

func (c Counts) String() string {
	var parts []string
	for _, p := range []struct {
		n    int
		what string
	}{{c.Add, "to add"}, {c.Change, "to change"}, {c.Destroy, "to destroy"}, {c.Other, "other"}} {
		if p.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", p.n, p.what))
		}
	}
	if len(parts) == 0 {
		return "No changes"
	}
	return strings.Join(parts, ", ")
}

// A Report is a plan for people to read, scrubbed.
type Report struct {
	Counts  Counts   `json:"Counts"`
	Changes []Change `json:"Changes"`
	Diff    string   `json:"Diff"`
}

// Action is what a plan does to an address.
type Action string

// Actions.
const (
	Create  Action = "create"
	Update  Action = "update"
	Delete  Action = "delete"
	Replace Action = "replace"
	Forget  Action = "forget"
	Import  Action = "import"
	Move    Action = "move"
)

// A Change is one action on one address.
type Change struct {
	Address string `json:"Address"`
	Action  Action `json:"Action"`
}
