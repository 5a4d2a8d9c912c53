package proxy

import (
	"container/list"
	"sync"
)

// entryOverhead is about what a key and the bookkeeping for it take, in bytes.
const entryOverhead = 256

// An lru is a cache that drops its least recently used values to stay within a size in bytes.
type lru[V any] struct {
	mu          sync.Mutex
	limit, size int
	order       list.List
	entries     map[string]entry[V]
}

type entry[V any] struct {
	value V
	size  int
	place *list.Element
}

func newLRU[V any](limit int) *lru[V] {
	return &lru[V]{limit: limit, entries: map[string]entry[V]{}}
}

func (c *lru[V]) get(key string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.entries[key]
	if ok {
		c.order.MoveToFront(e.place)
	}
	return e.value, ok
}

// put does not keep a value that is larger than the whole cache.
func (c *lru[V]) put(key string, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
	size += entryOverhead
	if size > c.limit {
		return
	}
	c.entries[key] = entry[V]{value: value, size: size, place: c.order.PushFront(key)}
	c.size += size
	for c.size > c.limit {
		oldest, _ := c.order.Back().Value.(string)
		c.remove(oldest)
	}
}

func (c *lru[V]) remove(key string) {
	if e, ok := c.entries[key]; ok {
		c.order.Remove(e.place)
		c.size -= e.size
		delete(c.entries, key)
	}
}
