package rest

import (
	"bytes"
	"sync"
)

const maxCache = 16 << 20

// A cache holds up to maxCache bytes of answers that have an ETag. None is used
// unless the forge has just said that it stands.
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
	need := weight(key, r)
	if need > maxCache/2 {
		return
	}
	// Any will do. Polls go round in a circle, so the oldest is the next to be needed.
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
		c.size -= weight(key, r)
		delete(c.replies, key)
	}
}

func weight(key string, r reply) int {
	n := len(key) + len(r.body)
	for name, values := range r.header {
		for _, value := range values {
			n += len(name) + len(value)
		}
	}
	return n
}
