package rest

import (
	"maps"
	"slices"

	"github.com/provideriac/provider-iac/internal/forge"
)

// maxPages stops a list that never ends. A short or empty page need not be the last, because GitLab
// removes the items that the account may not see after it has split the list into pages.
const maxPages = 300

// A Pager reads one page of a list, counted from 1, and says whether another may follow.
type Pager[T any] func(page int) (items []*T, more bool, err error)

// Take reads up to limit items. cut reports whether the list has more.
func Take[T any](limit int, read Pager[T]) (items []*T, cut bool, err error) {
	for page := 1; page <= maxPages; page++ {
		next, more, err := read(page)
		if err != nil {
			return nil, false, err
		}
		next = slices.DeleteFunc(next, func(item *T) bool { return item == nil })
		items = append(items, next...)
		if len(items) > limit {
			return items[:limit], true, nil
		}
		if !more {
			return items, false, nil
		}
	}
	return items, true, nil
}

// All reads a whole list, which may change meanwhile, and sorts it by ID. If an item is deleted
// between two requests, another moves to a page that was already read. So a list of several pages is
// read twice.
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
