package runner

import (
	"sync"

	"github.com/provideriac/provider-iac/internal/run"
)

// maxLine is the size of one message in the log.
const maxLine = 8 << 10

// A log keeps the end of the engine's messages, scrubbed.
type log struct {
	clean func(string) string

	mu     sync.Mutex
	all    run.Tail
	unsent run.Tail
}

func (l *log) add(line string) {
	line = run.Cut(l.clean(line), maxLine)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all.Add(line)
	l.unsent.Add(line)
}

// news returns the lines since the last call.
func (l *log) news() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := l.unsent.Lines()
	l.unsent = run.Tail{}
	return lines
}

// tail is scrubbed again, since sensitive outputs are known only at the end.
func (l *log) tail() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.clean(l.all.String())
}
