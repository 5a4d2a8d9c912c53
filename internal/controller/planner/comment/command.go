package comment

import (
	"regexp"
	"strings"
)

var command = regexp.MustCompile(`(?i)^[\s\x{feff}]*!(?:replan|restart)(?:[ \t]+` + "`?" + `([0-9a-f]{7,64})\b|[.!,]?(?:\s|$))`)

// Command reports whether a comment asks for a new plan. It also returns the commit that the
// comment names, if any, which may be abbreviated.
func Command(body string) (commit string, ok bool) {
	m := command.FindStringSubmatch(body)
	if m == nil {
		return "", false
	}
	return strings.ToLower(m[1]), true
}

var bare = regexp.MustCompile(`(?i)^[\s\x{feff}]*!(?:replan|restart)[.!]?\s*$`)

// Bare reports whether a comment holds a command and nothing else. A longer comment may name a
// commit in a way that Command does not recognise.
func Bare(body string) bool { return bare.MatchString(body) }
