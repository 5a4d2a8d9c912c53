package runner

import (
	"strings"
	"sync"

	"github.com/provideriac/provider-iac/internal/model/run"
	"github.com/provideriac/provider-iac/internal/redact"
	"github.com/provideriac/provider-iac/internal/tf/engine"
)

// maxLine is the size of one message in the log.
const maxLine = 8 << 10

// A log keeps the end of the engine's messages, scrubbed.
type log struct {
	clean    func(string) string
	scrubber *redact.Scrubber

	// printing holds back what each provisioner has printed of what may be a secret.
	printing map[string]*redact.Pieces

	mu     sync.Mutex
	all    run.LogTail
	unsent run.LogTail

	// failing holds back what follows an error until the end. Errors quote values,
	// and only the final state says which of those are sensitive.
	failing bool
}

func (e *execution) newLog() *log {
	return &log{clean: e.clean, scrubber: &e.scrubber, printing: map[string]*redact.Pieces{}}
}

func (l *log) add(line string) {
	line = run.Truncate(l.clean(line), maxLine)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failing = l.failing || strings.HasPrefix(line, engine.ErrorPrefix)
	l.all.Add(line)
	l.unsent.Add(line)
}

// addOutput adds a provisioner's output.
func (l *log) addOutput(o engine.Output) {
	prefix := o.Address + ": (" + o.Provisioner + "): "
	if l.printing[prefix] == nil {
		l.printing[prefix] = &redact.Pieces{Scrubber: l.scrubber}
	}
	var parts []string
	if o.End {
		parts = l.printing[prefix].Flush()
		delete(l.printing, prefix)
	} else {
		parts = l.printing[prefix].Add(o.Text)
	}
	for _, part := range parts {
		l.add(prefix + part)
	}
}

// news returns the lines since the last call.
func (l *log) news() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failing {
		return nil
	}
	lines := l.unsent.Lines()
	l.unsent = run.LogTail{}
	return lines
}

// end returns the tail and the lines not yet sent, scrubbed of all that is now known.
func (l *log) end() (tail string, unsent []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range l.unsent.Lines() {
		unsent = append(unsent, l.clean(line))
	}
	return l.clean(l.all.String()), unsent
}
