package session

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A tree or a plan grows with its statement, so a cache is bounded by the text
// behind its entries.
const (
	cacheBytes    = 1 << 20
	maxCachedText = 64 << 10
	entryOverhead = 128
	// leastTokenBytes is what a token counts for, however short it is.
	leastTokenBytes = 6
)

// cache drops its least recently used entries. It is safe for concurrent use.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[K, sized[V]]
	bytes   int
}

type sized[V any] struct {
	value V
	bytes int
}

func newCache[K comparable, V any]() *cache[K, V] {
	c := &cache[K, V]{}
	// NewLRU fails only for a size that is not positive.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, gone sized[V]) { c.bytes -= gone.bytes })
	return c
}

func (c *cache[K, V]) get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.entries.Get(key)
	return entry.value, ok
}

func (c *cache[K, V]) add(key K, value V, textBytes, tokens int) {
	if textBytes > maxCachedText {
		return
	}
	textBytes = max(textBytes, leastTokenBytes*tokens)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	c.entries.Add(key, sized[V]{value, textBytes + entryOverhead})
	c.bytes += textBytes + entryOverhead
	for c.bytes > cacheBytes {
		c.entries.RemoveOldest()
	}
}
