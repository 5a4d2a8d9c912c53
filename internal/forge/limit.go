package forge

import "unicode/utf8"

// A Unit is what a forge counts.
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

// DescriptionLimit is GitHub's, the least of the three forges'.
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
