package policy

import "strings"

// anything, as a whole pattern, matches every module or provider.
const anything = "**"

func wild(pattern string) bool { return strings.Contains(pattern, "*") }

// glob matches text against a pattern in which * stops at the separator and **
// does not. It never backtracks, so no input makes it slow.
func glob(pattern, text string, separator byte) bool {
	first := strings.IndexByte(pattern, '*')
	if first < 0 {
		return pattern == text
	}
	if !strings.HasPrefix(text, pattern[:first]) {
		return false
	}
	text = text[first:]
	// ends[n] is true if the pattern so far matches text[:n].
	ends := make([]bool, len(text)+1)
	ends[0] = true
	for i := first; i < len(pattern); {
		rest := pattern[i:]
		stars := len(rest) - len(strings.TrimLeft(rest, "*"))
		switch {
		case stars == 0:
			for n := len(text); n > 0; n-- {
				ends[n] = ends[n-1] && text[n-1] == rest[0]
			}
			ends[0] = false
			i++
		case strings.HasPrefix(rest, "**/") && (i == 0 || pattern[i-1] == '/'):
			skipSegments(ends, text)
			i += len("**/")
		default:
			for n := range len(text) {
				ends[n+1] = ends[n+1] || ends[n] && (stars > 1 || text[n] != separator)
			}
			i += stars
		}
	}
	return ends[len(text)]
}

// skipSegments extends each match by zero or more whole path segments.
func skipSegments(ends []bool, text string) {
	begun := false
	for n := range len(text) {
		begun = begun || ends[n]
		ends[n+1] = ends[n+1] || begun && text[n] == '/'
	}
}
