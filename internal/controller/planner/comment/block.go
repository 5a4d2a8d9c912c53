package comment

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/provideriac/provider-iac/internal/model/run"
)

const (
	// gap has no width, and parts characters that would mean something together.
	gap = "\u200b"

	maxLine = 2000
)

// A block is a module's text in whole lines, made safe to stand between fences. That
// is the only place where such text goes. Bots do not parse Markdown, so even there
// it has no mention and no line that starts like a command.
type block string

var defuser = strings.NewReplacer("@", "@"+gap, "``", "`"+gap+"`"+gap, "~~", "~"+gap+"~"+gap, "<!", "<"+gap+"!")

func newBlock(text string) block {
	var b strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text)) {
		line = defuser.Replace(run.Truncate(strings.Map(visible, strings.TrimRight(line, "\r\n")), maxLine))
		if start := strings.TrimSpace(line); start != "" && strings.ContainsRune("/!>`@", rune(start[0])) {
			b.WriteString("│ ")
		}
		b.WriteString(line + "\n")
	}
	return block(b.String())
}

// visible replaces what could end a line, hide text or turn it around.
func visible(r rune) rune {
	if r == '\t' || unicode.IsGraphic(r) {
		return r
	}
	return utf8.RuneError
}

// head returns the lines that fit in a number of bytes, or else the start of the first.
func (b block) head(size int) block {
	if len(b) <= size {
		return b
	}
	if end := strings.LastIndexByte(string(b[:size]), '\n'); end >= 0 {
		return b[:end+1]
	}
	for size > 0 && !utf8.RuneStart(b[size]) {
		size--
	}
	return b[:size]
}

func (b block) lines() int { return strings.Count(string(b), "\n") }

func (b block) fenced(language string) string {
	if b == "" {
		return ""
	}
	return "```" + language + "\n" + strings.TrimSuffix(string(b), "\n") + "\n```\n\n"
}

// word keeps a name or a hash to the characters that such have.
func word(name string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_./", r)) {
			return r
		}
		return '?'
	}, name)
}
