package kube

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// A Color is the parameter of a terminal's escape sequence.
type Color string

// Colors.
const (
	Plain  Color = ""
	Bold   Color = "1"
	Red    Color = "31"
	Green  Color = "32"
	Yellow Color = "33"
	Cyan   Color = "36"
)

// IsTerminal reports whether a stream is one.
func IsTerminal[Stream any](stream Stream) bool {
	f, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Paint returns text, cleaned, and in colour if w is a terminal whose user wants that.
func Paint(w io.Writer, c Color, text string) string {
	text = Clean(text)
	if c == Plain || text == "" || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || !IsTerminal(w) {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// Clean spells out whatever could drive a terminal or reorder what it shows. It keeps
// tabs and line ends.
func Clean(text string) string {
	var b strings.Builder
	for text = strings.ReplaceAll(text, "\r\n", "\n"); text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		if isControl(r) || r == utf8.RuneError && size == 1 {
			b.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			b.WriteString(text[:size])
		}
		text = text[size:]
	}
	return b.String()
}

func isControl(r rune) bool {
	return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Printf writes a line of the command's result, cleaned.
func (s *Session) Printf(format string, args ...any) {
	fmt.Fprintln(s.Out, Clean(fmt.Sprintf(format, args...)))
}

// Notef writes a line of progress or advice to standard error, cleaned.
func (s *Session) Notef(format string, args ...any) {
	fmt.Fprintln(s.Err, Clean(fmt.Sprintf(format, args...)))
}

// Warnf is Notef for a warning.
func (s *Session) Warnf(format string, args ...any) {
	fmt.Fprintln(s.Err, Paint(s.Err, Yellow, "Warning:"), Clean(fmt.Sprintf(format, args...)))
}
