package exec

// arena holds many short strings of bytes in chunks, so that it never moves them and the collector has few pointers to follow.
type arena struct {
	chunks [][]byte
	// bytes is the size of all the chunks.
	bytes int
}

// arenaRef has the number of a chunk, and in its low chunkBits an offset. Refs rise as strings are added.
type arenaRef uint32

const (
	chunkBits  = 16
	firstChunk = 1 << 10
)

// add copies a string. One that is longer than a chunk has one of its own.
func (a *arena) add(data []byte) arenaRef {
	last := len(a.chunks) - 1
	if last < 0 || len(a.chunks[last])+len(data) >= min(cap(a.chunks[last]), 1<<chunkBits) {
		size := max(min(a.bytes, 1<<chunkBits), firstChunk, len(data))
		a.chunks, a.bytes, last = append(a.chunks, make([]byte, 0, size)), a.bytes+size, last+1
	}
	ref := arenaRef(last<<chunkBits | len(a.chunks[last])) //nolint:gosec // A copy is stopped long before that overflows.
	a.chunks[last] = append(a.chunks[last], data...)
	return ref
}

// from returns a string, followed by the rest of its chunk.
func (a *arena) from(ref arenaRef) []byte { return a.chunks[ref>>chunkBits][ref&(1<<chunkBits-1):] }
