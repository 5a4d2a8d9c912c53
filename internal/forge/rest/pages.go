package rest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/provideriac/provider-iac/internal/forge"
)

// maxPages ends a list of short or empty pages. Those need not be the last: GitLab
// drops what the account may not see after it has cut the pages.
const maxPages = 300

// A Pager reads one page of a list, counted from 1, and says whether another may follow.
type Pager[T any] func(page int) (items []*T, more bool, err error)

// Take reads up to limit items, and says whether the list goes on.
func Take[T any](limit int, read Pager[T]) (items []*T, cut bool, err error) {
	for page := 1; page <= maxPages; page++ {
		next, more, err := read(page)
		if err != nil {
			return nil, false, err
		}
		next = slices.DeleteFunc(next, func(item *T) bool { return item == nil })
		if items = append(items, next...); len(items) > limit {
			return items[:limit], true, nil
		}
		if !more {
			return items, false, nil
		}
	}
	return items, true, nil
}

// All reads a list that others are changing, and sorts it by id. An item that
// goes between two requests pulls another onto a page that was already read, so
// a list of several pages is read twice.
func All[T any](limit int, id func(*T) int64, read Pager[T]) ([]*T, error) {
	byID := map[int64]*T{}
	for range 2 {
		pages := 0
		items, cut, err := Take(limit, func(page int) ([]*T, bool, error) {
			pages++
			return read(page)
		})
		if err != nil {
			return nil, err
		}
		if cut {
			return nil, failure(forge.ErrTooMany, "at most %d are read", limit)
		}
		for _, item := range items {
			byID[id(item)] = item
		}
		if pages == 1 {
			break
		}
	}
	items := make([]*T, 0, len(byID))
	for _, key := range slices.Sorted(maps.Keys(byID)) {
		items = append(items, byID[key])
	}
	return items, nil
}

// A Diff is what a forge says of a pull request's changes.
type Diff struct {
	// Head is the commit that they lead to.
	Head string

	// Count is the number of files, and Cut says that it is only a lower bound.
	Count int
	Cut   bool
}

// Files lists what pr changes. No forge takes a commit for that, so describe is
// asked for the head before and after.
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

// Edited returns a forge.Comment's Edited.
func Edited(created, updated time.Time) time.Time {
	if updated.Sub(created) < time.Second {
		return time.Time{}
	}
	return updated
}

// Value returns what p points to, or nothing for a field that the forge left out.
func Value[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// Reaction acknowledges a command. All three forges have it under this name.
const Reaction = "eyes"
