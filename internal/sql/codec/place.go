package codec

import (
	"encoding/binary"

	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
)

// A place is where a row stands in one of its table's indexes: the index's id, and then its key, packed. Range locks are made of places.

func firstPlace(index *schema.Index) []byte {
	return binary.BigEndian.AppendUint32(nil, uint32(index.ID))
}

// Place returns a row's place in an index.
func (l *Layout) Place(index *schema.Index, row value.Row) []byte {
	return AppendParts(firstPlace(index), l.table, index.Key(), row)
}

// Places returns the least place in a span, and the least beyond it. The zero span is the whole index.
func (l *Layout) Places(index *schema.Index, span value.Span) (least, beyond []byte) {
	in := l.intervalOf(index.Key(), span)
	if len(in.high) == 0 {
		in.high = []byte{afterAll}
	}
	return append(firstPlace(index), in.low...), append(firstPlace(index), in.high...)
}
