package proxy

import (
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// suggestionDistance is the largest edit distance at which the engines suggest a name in the place
// of an unknown name.
const suggestionDistance = 2

// trim decides which types each endpoint sends in its schema. A name is kept for every kind of
// block, so that the engines can still point out a data source that is used as a resource.
func trim(endpoints []*endpoint, types []string) {
	unknown := slices.DeleteFunc(slices.Clone(types), func(name string) bool {
		return slices.ContainsFunc(endpoints, func(e *endpoint) bool {
			return e.schema != nil && slices.ContainsFunc(e.schema.types, func(p part) bool { return p.name == name })
		})
	})
	for _, e := range endpoints {
		e.keep = everything
		switch {
		case e.schema == nil || len(types) == 0:
		case slices.ContainsFunc(unknown, e.schema.types.hasPrefixOf):
			// The unknown type may be a typo, or a type that the provider derives from the run's
			// files or secrets. Only the run's own provider process can tell.
			e.schema = nil
		default:
			kept := e.schema.types.needed(types)
			e.keep = func(name string) bool { return kept[name] }
		}
	}
}

// hasPrefixOf reports whether some type starts with the same word as name.
func (x index) hasPrefixOf(name string) bool {
	word, _, _ := strings.Cut(name, "_")
	return slices.ContainsFunc(x, func(p part) bool {
		first, _, _ := strings.Cut(p.name, "_")
		return first == word
	})
}

// needed returns the types in use. For a name that this provider does not have, it adds the similar
// names that the engine might suggest in an error.
func (x index) needed(types []string) map[string]bool {
	kept := map[string]bool{}
	for _, name := range types {
		kept[name] = true
		if slices.ContainsFunc(x, func(p part) bool {
			return p.name == name && (p.number == fieldResources || p.number == fieldDataSources)
		}) {
			continue
		}
		for _, p := range x {
			if max(len(name)-len(p.name), len(p.name)-len(name)) <= suggestionDistance && levenshtein.Distance(name, p.name, nil) <= suggestionDistance {
				kept[p.name] = true
			}
		}
	}
	return kept
}
