// Package redact removes secrets from text that people will read.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Mask stands in the place of a secret.
const Mask = "[redacted]"

// MinLength is the length below which a value is not looked for: hiding every
// "1" or "true" would give the value away and leave nothing to read.
const MinLength = 6

// A Scrubber knows secrets, and finds them however their lines are wrapped. The
// zero value knows none. It is safe for concurrent use.
type Scrubber struct {
	mu    sync.RWMutex
	forms map[string]struct{}
}

// Add teaches the scrubber secrets, each also line by line and in its common
// encodings.
func (s *Scrubber) Add(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.forms == nil {
		s.forms = map[string]struct{}{}
	}
	for _, secret := range secrets {
		s.learn(secret)
		for line := range strings.Lines(secret) {
			s.learn(strings.TrimSpace(line))
		}
	}
}

// settingValue finds the value of a line in an INI, YAML, JSON or HCL file.
var settingValue = regexp.MustCompile(`(?m)^[^=:\n]*[=:][ \t]*["']?(.*?)["']?[ \t,\r]*$`)

// quotedValue finds one among other things on its line.
var quotedValue = regexp.MustCompile(`[=:][ \t]*(?:"((?:\\.|[^"\\\n])*)"|'([^'\n]*)')`)

// AddFile teaches the scrubber a file of credentials, and the values in it.
func (s *Scrubber) AddFile(content []byte) {
	s.Add(string(content))
	s.AddJSON(content)
	for _, m := range settingValue.FindAllSubmatch(content, -1) {
		s.Add(string(m[1]))
	}
	for _, m := range quotedValue.FindAllSubmatch(content, -1) {
		s.Add(string(m[1]), string(m[2]))
	}
	for field := range strings.FieldsSeq(string(content)) {
		if u, err := url.Parse(field); err == nil && u.User != nil {
			password, _ := u.User.Password()
			s.Add(password, u.User.Username())
		}
	}
}

// AddJSON teaches the scrubber every string in a JSON value.
func (s *Scrubber) AddJSON(value []byte) {
	// One pass: decoding level by level would copy a deeply nested text at each.
	var tree any
	_ = json.Unmarshal(value, &tree) // A number that is too large spoils only itself.
	s.addStrings(tree)
}

func (s *Scrubber) addStrings(tree any) {
	switch v := tree.(type) {
	case string:
		s.Add(v)
	case []any:
		for _, item := range v {
			s.addStrings(item)
		}
	case map[string]any:
		for _, item := range v {
			s.addStrings(item)
		}
	}
}

func (s *Scrubber) learn(secret string) {
	if len(secret) < MinLength {
		return
	}
	asJSON, _ := json.Marshal(secret) //nolint:errchkjson // A string always marshals.
	quoted := strconv.Quote(secret)
	forms := []string{
		secret, url.QueryEscape(secret), url.PathEscape(secret),
		string(asJSON[1 : len(asJSON)-1]), quoted[1 : len(quoted)-1],
	}
	for _, enc := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, enc.EncodeToString([]byte(secret)))
		// Inside a longer text, such as user:password, base64 has three alignments.
		for skip := range 3 {
			whole := (len(secret) - skip) / 3 * 3
			forms = append(forms, enc.EncodeToString([]byte(secret[skip:skip+whole])))
		}
	}
	for _, form := range forms {
		if dense, _ := squeeze(form); len(form) >= MinLength && len(dense) >= MinLength/2 {
			s.forms[dense] = struct{}{}
		}
	}
}

// Scrub returns text with every secret masked, overlapping ones too.
func (s *Scrubber) Scrub(text string) string {
	return mask(text, s.find(text))
}

func mask(text string, hidden []bool) string {
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(Mask)
		}
	}
	return out.String()
}

// Finds reports whether text holds a secret.
func (s *Scrubber) Finds(text string) bool {
	return s.find(text) != nil
}

// find marks the bytes that belong to a secret, or returns nil if none does.
func (s *Scrubber) find(text string) []bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.forms) == 0 {
		return nil
	}
	dense, at := squeeze(text)
	var hidden []bool
	for form := range s.forms {
		for from, marked := 0, 0; ; from++ {
			next := strings.Index(dense[from:], form)
			if next < 0 {
				break
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			from += next
			for marked = max(marked, at[from]); marked <= at[from+len(form)-1]; marked++ {
				hidden[marked] = true
			}
		}
	}
	return hidden
}

// squeeze returns text without its white space, and where each byte was.
func squeeze(text string) (dense string, at []int) {
	kept := make([]byte, 0, len(text))
	at = make([]int, 0, len(text))
	for i := range len(text) {
		if b := text[i]; b != ' ' && b != '\t' && b != '\n' && b != '\r' {
			kept, at = append(kept, b), append(at, i)
		}
	}
	return string(kept), at
}
