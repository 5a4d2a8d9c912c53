package workdir

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/provideriac/provider-iac/internal/tf/providers"
)

// ProvidersDir is the name of the shared provider store in the work folder.
const ProvidersDir = "providers"

// WatchOf returns the Watch of the run that holds a Folder, or nil. The Guard may be nil.
func (g *Guard) WatchOf(folder Folder) *Watch {
	if g == nil {
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for w := range g.watches {
		if w.folder == folder {
			return w
		}
	}
	return nil
}

// Hold keeps a folder of the shared provider store from being deleted until the run ends. Added
// means that the run has put the folder there, so that it counts towards the run's limit.
func (w *Watch) Hold(dir string, added bool) {
	w.guard.mu.Lock()
	defer w.guard.mu.Unlock()
	w.held[dir] = w.held[dir] || added
}

// usedInStore returns the part of the shared store that counts towards the run's limit.
func (w *Watch) usedInStore() Space {
	g := w.guard
	g.mu.Lock()
	held := maps.Clone(w.held)
	g.mu.Unlock()
	sum := func(added bool) (total Space) {
		for dir := range held {
			if held[dir] == added {
				total = total.plus(g.meter.Used(dir, nil))
			}
		}
		return total
	}
	added := sum(true)
	if !added.exceeds(Space{smallRunBytes, smallRunFiles}) {
		return added // A run that hardly grows the store is not to blame for its size.
	}
	// Otherwise a module could gather any amount, by asking for one more provider in each run.
	return added.plus(sum(false))
}

// removeAdded deletes what an ended run has added to the shared store.
func (w *Watch) removeAdded() {
	for dir, added := range w.held {
		if added {
			w.guard.removeUnlessHeld(dir)
		}
	}
}

// evictProviders deletes providers that no run holds, until they take no more space than is free, and
// as much is free as a run needs. Those that no Workspace has used go first, and then the largest. It
// returns what will then be free.
func (g *Guard) evictProviders(free, needed Space) Space {
	idle := providers.NewStore(filepath.Join(g.idle.workDir, ProvidersDir)).Installed()
	g.mu.Lock()
	idle = slices.DeleteFunc(idle, g.isHeld)
	g.mu.Unlock()

	var total Space
	sizes, used := map[string]Space{}, g.usage.used()
	for _, dir := range idle {
		sizes[dir] = g.meter.Used(dir, nil)
		total = total.plus(sizes[dir])
	}
	slices.SortFunc(idle, func(a, b string) int {
		switch {
		case used[a] == used[b]:
			return cmp.Compare(sizes[b].Bytes, sizes[a].Bytes)
		case used[b]:
			return -1
		}
		return 1
	})
	for _, dir := range idle {
		if size := sizes[dir]; inTheWay(size, total, free, needed) && g.removeUnlessHeld(dir) {
			total, free = total.minus(size), free.plus(size)
		}
	}
	return free
}

// removeUnlessHeld deletes under the lock, so that no run starts to hold a folder that is half gone.
func (g *Guard) removeUnlessHeld(dir string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.isHeld(dir) && removeAll(dir) == nil
}

// isHeld reports whether a run holds a folder of the shared store. The caller holds mu.
func (g *Guard) isHeld(dir string) bool {
	for w := range g.watches {
		if _, held := w.held[dir]; held {
			return true
		}
	}
	return false
}
