package engine

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Diagnostic is an error of the engine's, without its snippet of source,
// which may show a secret.
type Diagnostic struct {
	Summary string
	Detail  string
	Address string
	File    string
	Line    int

	// InData means that it arose in a data block.
	InData bool
}

func (d Diagnostic) String() string {
	var parts []string
	if d.File != "" {
		parts = append(parts, fmt.Sprintf("%s:%d", d.File, d.Line))
	}
	for _, part := range []string{d.Address, d.Summary, strings.TrimSpace(d.Detail)} {
		if part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ": ")
}

// PreventsDestroy reports whether the diagnostic comes from prevent_destroy.
func (d Diagnostic) PreventsDestroy() bool {
	return strings.Contains(d.Detail, "prevent_destroy")
}

// Headline is the diagnostic with only the first sentence of its detail.
func (d Diagnostic) Headline() string {
	d.Detail, _, _ = strings.Cut(strings.Join(strings.Fields(d.Detail), " "), ". ")
	return strings.TrimSuffix(d.String(), ".") + "."
}

// An Error is a failed command. It has at least one diagnostic.
type Error struct {
	Diagnostics []Diagnostic

	// Killed means that the engine had no chance to save its state.
	Killed bool

	// Streamed means that the diagnostics have been through a Stream's log.
	Streamed bool
}

func (e *Error) Error() string {
	// Errors come in no fixed order, and the message has to be steady.
	var causes, consequences []string
	for _, d := range e.Diagnostics {
		if d.Summary == "execution halted" || d.Summary == "Failed to persist state to backend" {
			consequences = append(consequences, d.String())
		} else {
			causes = append(causes, d.String())
		}
	}
	slices.Sort(causes)
	slices.Sort(consequences)
	messages := slices.Compact(slices.Concat(causes, consequences))
	if len(messages) > 1 {
		return fmt.Sprintf("%s (and %d more in the Run's log)", messages[0], len(messages)-1)
	}
	return messages[0]
}

// Find returns the first diagnostic of an error that matches.
func Find(err error, match func(Diagnostic) bool) (Diagnostic, bool) {
	if e, ok := errors.AsType[*Error](err); ok {
		if i := slices.IndexFunc(e.Diagnostics, match); i >= 0 {
			return e.Diagnostics[i], true
		}
	}
	return Diagnostic{}, false
}

// Says reports whether the summary of one of an error's diagnostics holds any of
// the phrases.
func Says(err error, phrases ...string) bool {
	_, ok := Find(err, func(d Diagnostic) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(d.Summary, p) })
	})
	return ok
}

var (
	positionLine = regexp.MustCompile(`^  on (.+) line (\d{1,9})(,.*|:)$`)
	snippetLine  = regexp.MustCompile(`^\s*(\d+:|│|├|\(source code not available\))`)
	addressLine  = regexp.MustCompile(`^  with (\S.*),$`)
)

// ParseText reads the errors that a command without JSON output has printed.
func ParseText(text string) []Diagnostic {
	var all []Diagnostic
	reading, inSnippet := false, false
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if summary, ok := strings.CutPrefix(line, "Error: "); ok {
			// Init heads its errors with one that says only that errors follow.
			if reading, inSnippet = !strings.Contains(summary, "encountered problems during init"), false; reading {
				all = append(all, Diagnostic{Summary: summary})
			}
			continue
		}
		if reading = reading && !strings.HasPrefix(line, "Warning: "); !reading {
			continue
		}
		d := &all[len(all)-1]
		if m := positionLine.FindStringSubmatch(line); m != nil {
			d.File, inSnippet = m[1], true
			d.Line, _ = strconv.Atoi(m[2])
		} else if m := addressLine.FindStringSubmatch(line); m != nil {
			d.Address = m[1]
		} else if inSnippet = inSnippet && snippetLine.MatchString(line); !inSnippet {
			d.Detail += line + "\n"
		}
	}
	return all
}
