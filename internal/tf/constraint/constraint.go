// Package constraint reads provider version constraints as the engines do.
//
// hashicorp/go-version is not enough, for two reasons. It treats "~> 1" and pre-releases differently
// from the engines. And the engines refuse a lock file unless its constraints are in their normal
// form.
package constraint

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
)

type operator int

// The operators, in the order in which the normal form sorts terms that have the same version.
const (
	above operator = iota
	atLeast
	exactly
	sameMinor
	sameMajor
	atMost
	below
	except
)

var (
	termPattern = regexp.MustCompile(`^(>=|<=|!=|~>|>|<|=)?\s*v?(\d+(?:\.\d+){0,2})([-+][0-9A-Za-z.+-]+)?$`)
	spellings   = []string{
		above: ">", atLeast: ">=", exactly: "", sameMinor: "~>", sameMajor: "~>", atMost: "<=", below: "<", except: "!=",
	}
)

type term struct {
	op    operator
	bound *version.Version
}

// A Set is a list of terms, all of which a version must meet. The zero Set allows every release.
type Set struct {
	terms []term
}

// Parse reads comma-separated constraints. Empty parts are skipped, so texts can simply be joined.
func Parse(text string) (Set, error) {
	var terms []term
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		if part == "" {
			continue
		}
		t, ok := parseTerm(part)
		if !ok {
			return Set{}, fmt.Errorf("%q is not a version constraint: write one such as 1.2.3, >= 1.2 or ~> 1.2", part)
		}
		terms = append(terms, t)
	}
	slices.SortFunc(terms, func(a, b term) int {
		return cmp.Or(a.bound.Compare(b.bound), cmp.Compare(a.bound.Metadata(), b.bound.Metadata()), cmp.Compare(a.op, b.op))
	})
	return Set{terms: slices.CompactFunc(terms, func(a, b term) bool { return a.String() == b.String() })}, nil
}

func parseTerm(text string) (term, bool) {
	m := termPattern.FindStringSubmatch(text)
	if m == nil {
		return term{}, false
	}
	bound, err := version.NewSemver(m[2] + m[3])
	if err != nil {
		return term{}, false
	}
	op := exactly
	if m[1] != "=" {
		op = operator(slices.Index(spellings, m[1]))
	}
	if op == sameMinor && strings.Count(m[2], ".") < 2 {
		op = sameMajor
	}
	return term{op: op, bound: bound}, true
}

// String returns the engines' normal form.
func (s Set) String() string {
	parts := make([]string, len(s.terms))
	for i, t := range s.terms {
		parts[i] = t.String()
	}
	return strings.Join(parts, ", ")
}

// Allows reports whether v meets every term. A pre-release is allowed only if a term names it exactly.
func (s Set) Allows(v *version.Version) bool {
	asked := v.Prerelease() == ""
	for _, t := range s.terms {
		if !t.allows(v) {
			return false
		}
		asked = asked || t.op == exactly
	}
	return asked
}

func (t term) String() string {
	text := t.bound.String()
	if t.op == sameMajor {
		n := t.bound.Segments64()
		text = fmt.Sprintf("%d.%d%s", n[0], n[1], strings.TrimPrefix(text, t.bound.Core().String()))
	}
	return strings.TrimSpace(spellings[t.op] + " " + text)
}

func (t term) allows(v *version.Version) bool {
	order := v.Compare(t.bound)
	same := order == 0 && v.Metadata() == t.bound.Metadata()
	have, want := v.Segments64(), t.bound.Segments64()
	return []bool{
		above:     order > 0,
		atLeast:   order >= 0,
		exactly:   same,
		sameMinor: order >= 0 && slices.Equal(have[:2], want[:2]),
		sameMajor: order >= 0 && have[0] == want[0],
		atMost:    order <= 0,
		below:     order < 0,
		except:    !same,
	}[t.op]
}
