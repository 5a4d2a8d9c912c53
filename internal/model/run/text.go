package run

import (
	"fmt"
	"regexp"
	"strings"
)

// maxLog is how many bytes of a log a LogTail keeps.
const maxLog = 64 << 10

// Names lists up to 20 names for a message, and counts the rest.
func Names(names []string) string {
	const most, longest = 20, 256
	shown := make([]string, 0, most)
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, Truncate(name, longest))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-most)
	}
	return strings.Join(shown, ", ")
}

// Truncate shortens a text to at most limit bytes, including a note of how much it has cut.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	mark := func(more int) string { return fmt.Sprintf(" [cut: %d more bytes]", more) }
	kept := max(0, limit-len(mark(len(text))))
	return strings.ToValidUTF8(text[:kept], "") + mark(len(text)-kept)
}

var truncationMark = regexp.MustCompile(`\[cut: \d+ more bytes\]\s*$`)

// IsTruncated reports whether Truncate has cut a text.
func IsTruncated(text string) bool { return truncationMark.MatchString(text) }

// cutLinesMark is the first line of a LogTail that has dropped lines.
const cutLinesMark = "[cut: %d earlier lines]"

// LinesCut reads the first line of a LogTail, and returns how many lines the tail has dropped.
func LinesCut(firstLine string) int {
	var cut int
	if _, err := fmt.Sscanf(firstLine, cutLinesMark, &cut); err != nil {
		return 0
	}
	return cut
}

// A LogTail keeps the end of a log. The zero value is empty.
type LogTail struct {
	lines     []string
	size, cut int
}

// Add appends lines, and drops the oldest.
func (t *LogTail) Add(lines ...string) {
	for _, line := range lines {
		t.lines, t.size = append(t.lines, line), t.size+len(line)+1
	}
	for t.size > maxLog && len(t.lines) > 1 {
		t.lines, t.size, t.cut = t.lines[1:], t.size-len(t.lines[0])-1, t.cut+1
	}
}

// Lines returns what is kept, after a line that marks any cut.
func (t *LogTail) Lines() []string {
	if t.cut == 0 {
		return t.lines
	}
	return append([]string{fmt.Sprintf(cutLinesMark, t.cut)}, t.lines...)
}

func (t *LogTail) String() string { return strings.Join(t.Lines(), "\n") }

// Resources counts resources in words.
func Resources(n int) string {
	if n == 1 {
		return "1 resource"
	}
	return fmt.Sprintf("%d resources", n)
}
