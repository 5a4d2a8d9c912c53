package workdir

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// Usage records which installed engines and providers each Folder's runs have used, so that a
// sweep spares them. The zero value is ready for use.
type Usage struct {
	// installing is held for reading from the moment that a run looks for an engine or a provider
	// until its use is recorded, so that no sweep deletes it in between.
	installing sync.RWMutex

	mu          sync.Mutex
	byFolder    map[Folder][]string
	unusedSince map[string]time.Time
}

// Record calls install, and records that a Folder uses the directories that install returns.
func (u *Usage) Record(f Folder, install func() []string) {
	u.installing.RLock()
	defer u.installing.RUnlock()
	dirs := install()
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byFolder == nil {
		u.byFolder = map[Folder][]string{}
	}
	dirs = append(dirs, u.byFolder[f]...)
	slices.Sort(dirs)
	u.byFolder[f] = slices.Compact(dirs)
}

// Forget drops all that has been recorded for a Folder.
func (u *Usage) Forget(f Folder) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.byFolder, f)
}

// used returns the directories that any Folder uses.
func (u *Usage) used() map[string]bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.usedLocked()
}

func (u *Usage) usedLocked() map[string]bool {
	used := map[string]bool{}
	for _, dirs := range u.byFolder {
		for _, dir := range dirs {
			used[dir] = true
		}
	}
	return used
}

// sweep deletes the candidates that it has found unused at every call since the cutoff.
func (u *Usage) sweep(candidates []string, now, cutoff time.Time) error {
	// Waiting for the lock would hold up every run behind one slow download.
	if !u.installing.TryLock() {
		return nil
	}
	defer u.installing.Unlock()
	u.mu.Lock()
	defer u.mu.Unlock()
	used := u.usedLocked()
	var errs []error
	unusedSince := map[string]time.Time{}
	for _, dir := range candidates {
		since, known := u.unusedSince[dir]
		switch {
		case used[dir]:
		case !known:
			unusedSince[dir] = now
		case since.After(cutoff):
			unusedSince[dir] = since
		default:
			delete(u.byFolder, Folder(dir))
			errs = append(errs, removeAll(dir))
		}
	}
	u.unusedSince = unusedSince
	return errors.Join(errs...)
}
