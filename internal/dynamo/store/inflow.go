package store

import (
	"bytes"
	"io"
	"math"
	"sync"
)

// portion is how much of a page is read at a time. It stays in the CPU's cache while it is
// checked and decoded, and the pages that are in flight need no megabyte each.
const portion = 64 << 10

// inflow is the body of a reply, as far as it has been read and not yet decoded.
type inflow struct {
	source io.Reader
	// unread is how many bytes the source is said to have left.
	unread int
	buffer *bytes.Buffer
	ended  bool
	err    error
}

var inflowBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// newInflow takes a body and its length, which is negative if it is unknown.
func newInflow(source io.Reader, length int64) inflow {
	const largestReply = 64 << 20
	buffer, _ := inflowBuffers.Get().(*bytes.Buffer)
	buffer.Reset()
	return inflow{source: source, unread: int(min(max(length, 0), largestReply)), buffer: buffer}
}

// release ends the use of all that advance has returned.
func (in *inflow) release() { inflowBuffers.Put(in.buffer) }

// toEnd is more bytes than any reply has.
const toEnd = math.MaxInt

// advance drops all but the last bytes that it has returned, and returns those followed by up to so many more.
func (in *inflow) advance(kept, more int) []byte {
	in.buffer.Next(in.buffer.Len() - kept)
	in.buffer.Grow(min(more, in.unread) + bytes.MinRead)
	n, err := in.buffer.ReadFrom(io.LimitReader(in.source, int64(more)))
	in.unread, in.ended, in.err = max(in.unread-int(n), 0), int(n) < more || err != nil, err
	return in.buffer.Bytes()
}
