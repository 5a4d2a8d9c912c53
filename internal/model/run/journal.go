package run

import (
	"slices"

	"github.com/provideriac/provider-iac/internal/model/blob"
)

// A Journal follows an apply resource by resource, since an engine that is
// killed has not saved all that it did. It is part of the store's format.
type Journal []JournalEntry

// Stage says how far a change has come.
type Stage string

// Stages.
const (
	Planned  Stage = "planned"
	Started  Stage = "started"
	Finished Stage = "finished"
	Errored  Stage = "errored"
)

// A JournalEntry is the progress of one resource's change.
type JournalEntry struct {
	Address string `json:"address"`
	Action  Action `json:"action"`
	Stage   Stage  `json:"stage"`

	// Created means that an object was made. ID is the value of its attribute IDKey. An id
	// can be a secret, so it is never shown.
	Created bool   `json:"created,omitempty"`
	IDKey   string `json:"idKey,omitempty"`
	ID      string `json:"id,omitempty"`

	// Occupied means that the object at the address is known to be another one.
	Occupied bool `json:"occupied,omitempty"`

	// Hint gives the names or tags by which a person can find the object. It is not scrubbed.
	Hint string `json:"hint,omitempty"`
}

// A WriteAhead is the write-ahead journal of an apply, whose entries package journal reads and
// writes. It is part of the store's format. An earlier release ignores it, and goes by a Journal
// in which every planned create counts as made.
type WriteAhead struct {
	// Segments hold the entries, until they have been folded into the state.
	Segments []*blob.Blob `json:"segments,omitempty"`

	// Unsettled is set by the fold. It holds a Journal of the objects that were made, or may have
	// been, and that the state still lacks.
	Unsettled *blob.Blob `json:"unsettled,omitempty"`

	// Late means that the apply reported back after it had lost its lease, with a Journal that
	// may know more than the entries.
	Late bool `json:"late,omitempty"`
}

// NeedsFold reports whether there are entries that the state may lack.
func (w *WriteAhead) NeedsFold() bool { return w != nil && len(w.Segments) > 0 }

// A JournalAppend adds entries to a WriteAhead. The first Keep segments stay, and Segment takes
// the place of the rest. Making the same append twice does no harm.
type JournalAppend struct {
	Keep    int        `json:"Keep"`
	Segment *blob.Blob `json:"Segment"`
}

// InFlight returns the addresses whose change was begun and did not succeed.
func (j Journal) InFlight() []string {
	var addresses []string
	for _, e := range j {
		if e.Stage == Started || e.Stage == Errored {
			addresses = append(addresses, e.Address)
		}
	}
	return addresses
}

// Made returns the addresses at which an object was made.
func (j Journal) Made() []string {
	var addresses []string
	for _, e := range j {
		if e.Created {
			addresses = append(addresses, e.Address)
		}
	}
	return addresses
}

// AssumeMade returns the journal of an apply that may have got further than its journal. Each create that has not
// failed counts as made, so the next plan waits for a person if the state lacks it.
func (j Journal) AssumeMade() Journal {
	assumed := slices.Clone(j)
	for i := range assumed {
		if e := &assumed[i]; !e.Created && e.Stage != Errored && (e.Action == Create || e.Action == Replace) {
			e.Stage, e.Created = Started, true
			if e.Action == Replace {
				e.IDKey = "id" // The old object at the same address must not count as the new one.
			}
		}
	}
	return assumed
}

// AssumeStartedMade returns the journal of an apply whose every step is known. Only a create that
// was in flight counts as made.
func (j Journal) AssumeStartedMade() Journal {
	assumed := j.AssumeMade()
	for i, e := range j {
		if e.Stage == Planned {
			assumed[i] = e
		}
	}
	return assumed
}

// UnreadableJournal returns a journal to put in the place of one that is damaged. No state holds
// its one entry, so the next plan waits for a person.
func UnreadableJournal() Journal {
	return Journal{{Address: "(unknown resources, because the apply's journal is damaged)", Action: Create, Stage: Started, Created: true}}
}
