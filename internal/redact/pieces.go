package redact

import (
	"slices"
	"strings"
)

// Pieces scrubs a text that arrives in parts, such as the lines of a log. A part may end in the middle
// of a secret, so Pieces holds it back until the following parts settle that.
type Pieces struct {
	Scrubber *Scrubber

	held []string

	// hidden has an entry for each byte of the held parts, which is true if the byte is secret.
	hidden []bool
}

// Add takes the next part, and returns the parts that can now be shown.
func (p *Pieces) Add(part string) []string {
	p.held = append(p.held, part)
	text := strings.Join(p.held, "")
	p.hidden = slices.Concat(p.hidden, make([]bool, len(part)))
	for i, secret := range p.Scrubber.find(text) {
		p.hidden[i] = p.hidden[i] || secret
	}
	return p.release(p.Scrubber.partialSecretAt(text))
}

// Flush returns the parts that were held back, once the text has ended.
func (p *Pieces) Flush() []string { return p.release(len(p.hidden)) }

// release returns the parts that lie within the first n bytes.
func (p *Pieces) release(n int) []string {
	var parts []string
	for len(p.held) > 0 && len(p.held[0]) <= n {
		part := p.held[0]
		parts = append(parts, mask(part, p.hidden))
		p.held, p.hidden, n = p.held[1:], p.hidden[len(part):], n-len(part)
	}
	return parts
}

// partialSecretAt returns the offset from which the end of text could be the start of a secret. It
// returns len(text) if there is no such offset.
func (s *Scrubber) partialSecretAt(text string) int {
	dense, at := withoutSpace(text), positionsWithoutSpace(text)
	s.mu.RLock()
	defer s.mu.RUnlock()
	first := len(dense)
	for form := range s.forms {
		for i := max(0, len(dense)-len(form)+1); i < first; i++ {
			if strings.HasPrefix(form, dense[i:]) {
				first = i
			}
		}
	}
	if first == len(dense) {
		return len(text)
	}
	return at[first]
}
