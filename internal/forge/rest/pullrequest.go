package rest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/provideriac/provider-iac/internal/forge"
)

// A Diff is a forge's summary of a pull request's changes.
type Diff struct {
	// Head is the pull request's head commit.
	Head string

	// Count is the number of changed files. Cut means that there may be more than Count.
	Count int
	Cut   bool
}

// Files lists the files that pr changes. No forge can list them for a given commit. So Files calls
// describe before and after, to check that the head commit has not changed.
func Files[T any](pr forge.PullRequest, describe func() (Diff, error), read Pager[T], names func(*T) (string, string)) (forge.Files, error) {
	doing := fmt.Sprintf("list the files of pull request %d", pr.Number)
	current := func() (Diff, error) {
		diff, err := describe()
		if err == nil && diff.Head != pr.Head {
			err = &Error{cause: forge.ErrStale}
		}
		return diff, Explain(doing, err)
	}
	if _, err := current(); err != nil {
		return forge.Files{}, err
	}
	changes, cut, err := Take(forge.MaxFiles, read)
	if err != nil {
		return forge.Files{}, Explain(doing, err)
	}
	diff, err := current()
	if err != nil {
		return forge.Files{}, err
	}
	paths := map[string]bool{}
	for _, change := range changes {
		before, after := names(change)
		paths[before], paths[after] = true, true
	}
	delete(paths, "")
	return forge.Files{Paths: slices.Sorted(maps.Keys(paths)), Truncated: cut || diff.Cut || len(changes) < diff.Count}, nil
}

// Edited returns the value for forge.Comment.Edited: the time of the update, or the zero time if the
// comment was never edited.
func Edited(created, updated time.Time) time.Time {
	if updated.Sub(created) < time.Second {
		return time.Time{}
	}
	return updated
}

// Value returns what p points to, or the zero value for a field that the forge left out.
func Value[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// Reaction is the emoji that acknowledges a command. All three forges know it by this name.
const Reaction = "eyes"
