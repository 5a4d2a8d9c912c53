package forge

import (
	"strings"
	"unicode/utf8"
)

// A Unit is what a forge counts when it measures a text.
type Unit string

// The units. A character is a Unicode code point.
const (
	Bytes      Unit = "bytes"
	Characters Unit = "characters"
)

// A Limit is the largest size of a text.
type Limit struct {
	Max  int
	Unit Unit
}

// DescriptionLimit is GitHub's limit for a status's description, the smallest of the three forges.
var DescriptionLimit = Limit{Max: 140, Unit: Characters}

// Size measures text in the limit's unit.
func (l Limit) Size(text string) int {
	if l.Unit == Characters {
		return utf8.RuneCountInString(text)
	}
	return len(text)
}

// Fits reports whether text is within the limit.
func (l Limit) Fits(text string) bool { return l.Size(text) <= l.Max }

// Fitted returns s as it is posted: with a description of one line, within
// DescriptionLimit, and with no character above U+FFFF, which GitHub refuses.
func (s Status) Fitted() Status {
	text := []rune(strings.Join(strings.Fields(s.Description), " "))
	for i, r := range text {
		if r > 0xFFFF {
			text[i] = utf8.RuneError
		}
	}
	if len(text) > DescriptionLimit.Max {
		text = append(text[:DescriptionLimit.Max-1], '…')
	}
	s.Description = string(text)
	return s
}
