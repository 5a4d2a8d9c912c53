package redact

import (
	"slices"
	"strings"
)

// Pieces scrubs a text that arrives in parts, any of which may end in the middle
// of a secret. It holds parts back until that has been ruled out.
type Pieces struct {
	Scrubber *Scrubber

	held []string

	// hidden marks the held bytes, joined, that are known to be secret.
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
	return p.release(p.Scrubber.opening(text))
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

// opening returns where the end of text starts to look like a secret, or else its length.
func (s *Scrubber) opening(text string) int {
	dense, at := squeeze(text)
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
