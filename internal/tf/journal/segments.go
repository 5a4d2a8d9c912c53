package journal

import (
	"slices"

	"github.com/provideriac/provider-iac/internal/model/blob"
	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// openUpTo is the compressed size up to which the last segment is written again with each
	// append. The store keeps a blob of that size in the record's head, which is written anyway.
	openUpTo = 4 << 10

	// mergeCount segments of one level become one segment of the next level. So a record refers
	// to few segments, and an entry is written again only once for each level.
	mergeCount = 12
)

// segments divides the journal's text among the blobs that the store keeps.
type segments struct {
	closed []segment
	open   []byte
}

type segment struct {
	text  []byte
	level int
}

// add appends entries, and returns the change to the stored segments.
func (s *segments) add(text []byte) *run.JournalAppend {
	s.open = append(s.open, text...)
	content := blob.Of(s.open)
	if content.Size <= openUpTo {
		return &run.JournalAppend{Keep: len(s.closed), Segment: content}
	}
	last := segment{text: s.open}
	s.open = nil
	for from := len(s.closed) - (mergeCount - 1); from >= 0 && s.closed[from].level == last.level; from -= mergeCount - 1 {
		var texts [][]byte
		for _, earlier := range s.closed[from:] {
			texts = append(texts, earlier.text)
		}
		last, s.closed = segment{text: slices.Concat(append(texts, last.text)...), level: last.level + 1}, s.closed[:from]
	}
	if last.level > 0 {
		content = blob.Of(last.text)
	}
	s.closed = append(s.closed, last)
	return &run.JournalAppend{Keep: len(s.closed) - 1, Segment: content}
}
