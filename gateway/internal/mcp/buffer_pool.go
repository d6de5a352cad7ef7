package mcp

import (
	"slices"
	"sync"
)

// Smaller buffers are cheap to collect, and larger ones too rare to keep.
const (
	minPooled = 16 << 10
	maxPooled = 1 << 20
)

// A bufferPool saves the collector from running after every few large answers.
type bufferPool struct{ pool sync.Pool }

// get returns an empty buffer with room for size bytes.
func (b *bufferPool) get(size int) []byte {
	if size >= minPooled {
		if used, ok := b.pool.Get().(*[]byte); ok {
			return slices.Grow((*used)[:0], size)
		}
	}
	return make([]byte, 0, size)
}

// put takes a buffer to which nothing refers any more.
func (b *bufferPool) put(used []byte) {
	if minPooled <= cap(used) && cap(used) <= maxPooled {
		b.pool.Put(new(used))
	}
}
