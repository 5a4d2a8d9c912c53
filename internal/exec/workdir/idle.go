package workdir

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// A folderPool is the part of a Pool that does not depend on what the Pool caches.
type folderPool interface {
	list() []folderStatus
	evict(folder folderStatus) bool
}

// idleFolders measures what the work folder holds between runs, and deletes Folders when room is
// short. Otherwise many runs that each stay within their limit could fill the disk together.
type idleFolders struct {
	workDir string
	pool    folderPool
	meter   Meter

	// sizes spares measuring a Folder again until a run has used it.
	sizes map[folderStatus]Space
}

// measure returns the sizes of the Folders that skip does not reject.
func (f *idleFolders) measure(skip func(folderStatus) bool) map[folderStatus]Space {
	sizes := map[folderStatus]Space{}
	for _, status := range slices.DeleteFunc(f.pool.list(), skip) {
		size, known := f.sizes[status]
		if !known || status.held {
			size = f.meter.Used(string(status.folder), nil)
		}
		sizes[status] = size
	}
	f.sizes = sizes
	return sizes
}

// usedBesides returns the space that the work folder takes, without the Folders of some runs.
func (f *idleFolders) usedBesides(watches []*Watch) Space {
	var total Space
	for _, size := range f.measure(func(s folderStatus) bool {
		return slices.ContainsFunc(watches, func(w *Watch) bool { return w.folder == s.folder })
	}) {
		total = total.plus(size)
	}
	entries, _ := os.ReadDir(f.workDir) // The work folder may have been emptied.
	for _, entry := range entries {
		if entry.Name() != PoolDir {
			total = total.plus(f.meter.Used(filepath.Join(f.workDir, entry.Name()), nil))
		}
	}
	return total
}

// evict deletes idle Folders, the largest first, until they take no more space than is free. It also
// deletes large ones until as much is free as a run needs. It returns what will then be free.
func (f *idleFolders) evict(free, needed Space) Space {
	sizes := f.measure(func(s folderStatus) bool { return s.held })
	var total Space
	var candidates []folderStatus
	for status, size := range sizes {
		// A Folder from before a restart may hold a state that its next run has yet to salvage.
		if status.lastUse == 0 && status.folder.marked() {
			continue
		}
		total, candidates = total.plus(size), append(candidates, status)
	}
	slices.SortFunc(candidates, func(a, b folderStatus) int {
		if max(total.Files, needed.Files) > free.Files {
			return cmp.Compare(sizes[b].Files, sizes[a].Files)
		}
		return cmp.Compare(sizes[b].Bytes, sizes[a].Bytes)
	})
	for _, status := range candidates {
		size := sizes[status]
		if inTheWay(size, total, free, needed) && f.pool.evict(status) {
			total, free = total.minus(size), free.plus(size)
		}
	}
	return free
}

// inTheWay reports whether an idle folder of some size should go. Total is the size of all its kind.
func inTheWay(size, total, free, needed Space) bool {
	return total.exceeds(free) || needed.exceeds(free) && size.exceeds(Space{smallRunBytes, smallRunFiles})
}

func (f Folder) marked() bool {
	_, marked := f.Marker()
	return marked
}
