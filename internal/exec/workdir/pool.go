package workdir

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// PoolDir is the name of the Pool's folder in the work folder.
const PoolDir = "runs"

// A Pool holds the Folders of all states, and lends each to one run at a time. With each Folder
// it remembers a T, in which a run describes to the next run what the Folder holds.
type Pool[T any] struct {
	// Usage records which installed engines and providers the Folders need.
	Usage Usage

	dir string

	mu       sync.Mutex
	released *sync.Cond
	leases   map[string]*Lease[T]
	cached   map[string]*T

	// releases counts the leases that have ended, and lastUse holds that count for each Folder's last.
	releases int
	lastUse  map[string]int
}

// NewPool returns a Pool that keeps its Folders under dir.
func NewPool[T any](dir string) *Pool[T] {
	p := &Pool[T]{dir: dir, leases: map[string]*Lease[T]{}, cached: map[string]*T{}, lastUse: map[string]int{}}
	p.released = sync.NewCond(&p.mu)
	return p
}

// Folder returns the path of the Folder with a name, which need not exist.
func (p *Pool[T]) Folder(name string) Folder { return Folder(filepath.Join(p.dir, name)) }

// A Lease is the exclusive use of a Folder.
type Lease[T any] struct {
	// Cached is what the previous holder left here, or nil. The next holder gets what is here
	// at Release.
	Cached *T

	pool      *Pool[T]
	name      string
	discarded bool
}

// Acquire waits until the Folder with a name is free, and takes it.
func (p *Pool[T]) Acquire(name string) *Lease[T] {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.leases[name] != nil {
		p.released.Wait()
	}
	p.leases[name] = &Lease[T]{Cached: p.cached[name], pool: p, name: name}
	return p.leases[name]
}

// Release frees the Folder. If the Folder was discarded meanwhile, Release deletes it first.
func (l *Lease[T]) Release() {
	_ = l.release() // Sweep deletes a discarded Folder that is left.
}

// Discard has Release delete the Folder.
func (l *Lease[T]) Discard() {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	l.discarded = true
}

func (l *Lease[T]) release() (err error) {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.releases++
	if l.discarded {
		// Deleting is slow, so it must not hold up other Folders. The lease keeps runs out of this one.
		p.mu.Unlock()
		p.Usage.Forget(p.Folder(l.name))
		err = removeAll(string(p.Folder(l.name)))
		p.mu.Lock()
		delete(p.cached, l.name)
		delete(p.lastUse, l.name)
	} else {
		p.cached[l.name] = l.Cached
		p.lastUse[l.name] = p.releases
	}
	delete(p.leases, l.name)
	p.released.Broadcast()
	return err
}

// Discard deletes a Folder. If a run holds the Folder, Discard returns at once, and the Folder
// is deleted when that run releases it. Either way the next run finds no Folder.
func (p *Pool[T]) Discard(name string) error {
	p.mu.Lock()
	if held := p.leases[name]; held != nil {
		held.discarded = true
		p.mu.Unlock()
		return nil
	}
	lease := &Lease[T]{pool: p, name: name, discarded: true}
	p.leases[name] = lease
	p.mu.Unlock()
	return lease.release()
}

// A folderStatus changes whenever a run takes or releases the Folder. LastUse is 0 until a run of
// this process has released it.
type folderStatus struct {
	folder  Folder
	held    bool
	lastUse int
}

// list returns the Folders that exist.
func (p *Pool[T]) list() []folderStatus {
	entries, _ := os.ReadDir(p.dir) // Before the first run there is nothing to read.
	p.mu.Lock()
	defer p.mu.Unlock()
	statuses := make([]folderStatus, len(entries))
	for i, entry := range entries {
		statuses[i] = p.status(entry.Name())
	}
	return statuses
}

func (p *Pool[T]) status(name string) folderStatus {
	return folderStatus{folder: p.Folder(name), held: p.leases[name] != nil, lastUse: p.lastUse[name]}
}

// evict starts to delete an idle Folder, unless its status has changed. It reports whether it did.
func (p *Pool[T]) evict(seen folderStatus) bool {
	name := filepath.Base(string(seen.folder))
	p.mu.Lock()
	defer p.mu.Unlock()
	if seen.held || p.status(name) != seen {
		return false
	}
	p.leases[name] = &Lease[T]{pool: p, name: name, discarded: true}
	go p.leases[name].Release() // The caller has runs to watch, and deleting is slow.
	return true
}

// Sweep deletes what every call since unusedSince has found unused: the installed engines and
// providers that no Folder needs, and the Folders whose names are not live.
func (p *Pool[T]) Sweep(installed []string, live map[string]bool, unusedSince time.Time) error {
	candidates := slices.Clone(installed)
	entries, _ := os.ReadDir(p.dir) // Before the first run there is nothing to read.
	for _, entry := range entries {
		if !live[entry.Name()] {
			candidates = append(candidates, string(p.Folder(entry.Name())))
		}
	}
	return p.Usage.sweep(candidates, time.Now(), unusedSince)
}
