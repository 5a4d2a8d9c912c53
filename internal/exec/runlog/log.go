package runlog

import (
	"strings"
	"sync"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/redact"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

// maxLine is the longest message in the log, in bytes.
const maxLine = 8 << 10

// A Log keeps the latest messages of a run, scrubbed. One goroutine may add to it while another
// calls Unsent.
type Log struct {
	redactor *Redactor

	// printing holds, for each provisioner, the end of its output if that may begin a secret.
	printing map[string]*redact.Pieces

	mu     sync.Mutex
	all    run.LogTail
	unsent run.LogTail

	// failing means that an error has been logged. Errors quote values, and only the final state
	// says which values are sensitive, so no more lines are sent until End.
	failing bool
}

// NewLog returns an empty Log.
func NewLog(r *Redactor) *Log {
	return &Log{redactor: r, printing: map[string]*redact.Pieces{}}
}

// Reset empties the log.
func (l *Log) Reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.printing)
	l.all, l.unsent, l.failing = run.LogTail{}, run.LogTail{}, false
}

// Stream returns a reader of the engine's output that adds to the log.
func (l *Log) Stream() *engine.Stream {
	return &engine.Stream{Log: l.Add, Output: l.addOutput}
}

// Add adds a message.
func (l *Log) Add(line string) {
	line = run.Truncate(l.redactor.Clean(line), maxLine)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failing = l.failing || strings.HasPrefix(line, engine.ErrorPrefix)
	l.all.Add(line)
	l.unsent.Add(line)
}

// addOutput adds a provisioner's output, which may arrive cut in the middle of a secret.
func (l *Log) addOutput(o engine.Output) {
	prefix := o.Address + ": (" + o.Provisioner + "): "
	if l.printing[prefix] == nil {
		l.printing[prefix] = &redact.Pieces{Scrubber: &l.redactor.secrets}
	}
	var parts []string
	if o.End {
		parts = l.printing[prefix].Flush()
		delete(l.printing, prefix)
	} else {
		parts = l.printing[prefix].Add(o.Text)
	}
	for _, part := range parts {
		l.Add(prefix + part)
	}
}

// Unsent returns the lines that have been added since the last call.
func (l *Log) Unsent() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failing {
		return nil
	}
	lines := l.unsent.Lines()
	l.unsent = run.LogTail{}
	return lines
}

// End returns the end of the log, and the lines that Unsent has not returned. It scrubs both
// again, because the run may have learnt more secrets since they were added.
func (l *Log) End() (tail string, unsent []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range l.unsent.Lines() {
		unsent = append(unsent, l.redactor.Clean(line))
	}
	return l.redactor.Clean(l.all.String()), unsent
}
