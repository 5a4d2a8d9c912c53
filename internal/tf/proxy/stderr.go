package proxy

import (
	"bytes"
	"regexp"
)

// maxWords bounds a crash's message.
const maxWords = 4 << 10

var (
	// Log lines can hold whole requests, and the engines do not show them either.
	logLine   = regexp.MustCompile(`^(\{|[0-9/:.TZ+ -]*\[(TRACE|DEBUG|INFO|WARN)\])`)
	panicLine = regexp.MustCompile(`^(panic|fatal error): `)
)

// lastWords keeps the end of a provider's standard error or, if it panics, the
// start of the panic. It keeps only whole lines, so that no secret is cut in two
// before it is scrubbed.
type lastWords struct {
	kept, line     []byte
	panicked, full bool
}

func (w *lastWords) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if len(w.line) <= maxWords {
			w.line = append(w.line, part...)
		}
		if bytes.HasSuffix(part, []byte("\n")) {
			w.endLine()
		}
	}
	return len(p), nil
}

func (w *lastWords) endLine() {
	line := w.line
	w.line = w.line[:0]
	if !w.panicked && panicLine.Match(line) {
		w.panicked, w.kept = true, nil
	}
	if len(line) > maxWords || logLine.Match(line) {
		return
	}
	if w.full = w.full || w.panicked && len(w.kept)+len(line) > maxWords; w.full {
		return
	}
	w.kept = append(w.kept, line...)
	for len(w.kept) > maxWords {
		_, w.kept, _ = bytes.Cut(w.kept, []byte("\n"))
	}
}

// String may be called once the process has exited.
func (w *lastWords) String() string {
	w.endLine()
	return string(bytes.TrimSpace(w.kept))
}
