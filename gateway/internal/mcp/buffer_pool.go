package mcp

import (
	"slices"
	"sync"
)

// Buffers of one size are kept for small answers, so that none holds on to a large
// buffer. Those above maxPooled are too rare to keep.
const (
	smallBuffer = 4 << 10
	maxPooled   = 1 << 20
)

// A bufferPool saves the collector from running after every few answers.
type bufferPool struct{ small, large sync.Pool }

// get returns an empty buffer with room for size bytes.
func (b *bufferPool) get(size int) []byte {
	if size <= smallBuffer {
		if used, ok := b.small.Get().(*[smallBuffer]byte); ok {
			return used[:0]
		}
	} else if used, ok := b.large.Get().(*[]byte); ok {
		return slices.Grow((*used)[:0], size)
	}
	return make([]byte, 0, max(size, smallBuffer))
}

// put takes a buffer to which nothing refers any more.
func (b *bufferPool) put(used []byte) {
	if cap(used) == smallBuffer {
		b.small.Put((*[smallBuffer]byte)(used[:smallBuffer]))
	} else if smallBuffer < cap(used) && cap(used) <= maxPooled {
		b.large.Put(new(used))
	}
}
