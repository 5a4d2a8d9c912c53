package run

import (
	"slices"
	"strings"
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

// AssumeMade returns the journal of an apply that went on unwatched. Each create that has not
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

// DescribeUnfinished says what an apply that ended without warning may have left half done.
// The journal lags behind the engine, so a create may have begun unrecorded.
func (j Journal) DescribeUnfinished() string {
	var doubts, unconfirmed []string
	for _, e := range j {
		if e.Stage == Planned && !e.Created && (e.Action == Create || e.Action == Replace) {
			unconfirmed = append(unconfirmed, e.Address)
		}
	}
	if inFlight := j.InFlight(); len(inFlight) > 0 {
		doubts = append(doubts, "In flight, and possibly made without reaching the state: "+Names(inFlight)+".")
	}
	if len(unconfirmed) > 0 {
		doubts = append(doubts, "Not started when the journal was last written: "+Names(unconfirmed)+".")
	}
	if len(doubts) == 0 {
		return "Nothing was in flight."
	}
	return strings.Join(doubts, " ")
}

// UnreadableJournal returns a journal to put in the place of one that is damaged. No state holds
// its one entry, so the next plan waits for a person.
func UnreadableJournal() Journal {
	return Journal{{Address: "(unknown resources, because the apply's journal is damaged)", Action: Create, Stage: Started, Created: true}}
}
