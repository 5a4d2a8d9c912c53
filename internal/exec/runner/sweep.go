package runner

import (
	"errors"
	"os"
	"slices"
	"sync"
	"time"
)

// usage knows which installed engines and providers the folders' last runs used.
type usage struct {
	// acquiring is held for reading from the moment that a run looks for something
	// until it has noted its use.
	acquiring sync.RWMutex

	mu     sync.Mutex
	byRun  map[string][]string
	unused map[string]time.Time
}

// acquire notes the folders that find returns as used by a run's folder. With
// afresh, they replace those of its earlier runs.
func (u *usage) acquire(folder string, afresh bool, find func() []string) {
	u.acquiring.RLock()
	defer u.acquiring.RUnlock()
	dirs := find()
	u.mu.Lock()
	defer u.mu.Unlock()
	if !afresh {
		dirs = append(dirs, u.byRun[folder]...)
	}
	if u.byRun == nil {
		u.byRun = map[string][]string{}
	}
	slices.Sort(dirs)
	u.byRun[folder] = slices.Compact(dirs)
}

func (u *usage) forget(folder string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.byRun, folder)
}

// sweep removes the installed folders that have been unused since a time.
func (u *usage) sweep(installed []string, now, unusedSince time.Time) error {
	// Waiting would hold up every run behind one slow download.
	if !u.acquiring.TryLock() {
		return nil
	}
	defer u.acquiring.Unlock()
	u.mu.Lock()
	defer u.mu.Unlock()
	used := map[string]bool{}
	for _, dirs := range u.byRun {
		for _, dir := range dirs {
			used[dir] = true
		}
	}
	var errs []error
	unused := map[string]time.Time{}
	for _, dir := range slices.DeleteFunc(installed, func(dir string) bool { return used[dir] }) {
		switch since, known := u.unused[dir]; {
		case !known:
			unused[dir] = now
		case since.After(unusedSince):
			unused[dir] = since
		default:
			delete(u.byRun, dir)
			errs = append(errs, removeAll(dir))
		}
	}
	u.unused = unused
	return errors.Join(errs...)
}

// Sweep removes what has been unused at each call since a time: the engines and
// providers that no folder's last run needed, and the folders that are not live, as
// when another replica has seen their Workspaces go.
func (r *Runner) Sweep(unusedSince time.Time, live map[string]bool) error {
	candidates := slices.Concat(r.opts.Engines.Installed(), r.plugins.Installed())
	entries, _ := os.ReadDir(string(r.folder(""))) // With no folder there are none.
	for _, e := range entries {
		if !live[e.Name()] {
			candidates = append(candidates, string(r.folder(e.Name())))
		}
	}
	return r.usage.sweep(candidates, time.Now(), unusedSince)
}
