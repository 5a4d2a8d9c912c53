package rest

import (
	"bytes"
	"sync"
)

const maxCache = 16 << 20

// A cache holds up to maxCache bytes of responses that have an ETag. A cached response is used only
// after the forge has answered 304 Not Modified.
type cache struct {
	mu      sync.Mutex
	replies map[string]reply
	size    int
}

func (c *cache) get(key string) (reply, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, ok := c.replies[key]
	return r, ok
}

func (c *cache) put(key string, r reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
	need := entrySize(key, r)
	if need > maxCache/2 {
		return
	}
	// Evict at random. Polling asks for the same URLs in a cycle, so evicting the oldest entry would
	// always evict the one that is needed next.
	for other := range c.replies {
		if c.size+need <= maxCache {
			break
		}
		c.remove(other)
	}
	if c.replies == nil {
		c.replies = map[string]reply{}
	}
	r.body = bytes.Clone(r.body) // without spare capacity
	c.replies[key] = r
	c.size += need
}

func (c *cache) remove(key string) {
	if r, ok := c.replies[key]; ok {
		c.size -= entrySize(key, r)
		delete(c.replies, key)
	}
}

func entrySize(key string, r reply) int {
	n := len(key) + len(r.body)
	for name, values := range r.header {
		for _, value := range values {
			n += len(name) + len(value)
		}
	}
	return n
}
