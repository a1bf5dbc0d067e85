package exec

import (
	"encoding/binary"
	"slices"

	"vitess.io/vitess/go/sqltypes"

	"github.com/monosql/monosql/internal/sql/codec"
	"github.com/monosql/monosql/internal/sql/planner"
	"github.com/monosql/monosql/internal/sql/schema"
	"github.com/monosql/monosql/internal/sql/value"
)

// tableCopy is what a statement needs of a whole table, in memory. It answers any of the
// statement's reads of that table. The rows are packed, which takes a tenth of the room of values.
type tableCopy struct {
	table *schema.Table
	// columns are those that are kept, and kinds their types.
	columns []int
	kinds   []sqltypes.Type
	// rows has, for each value, 0 for NULL, or else its length plus one and its bytes. A row's keys follow it, so that a lookup touches one place.
	rows    arena
	indexes []*copiedIndex
	// packed is room for one row.
	packed []byte
}

// newTableCopy returns an empty copy that can serve some reads of one table.
func newTableCopy(reads []*planner.Read) *tableCopy {
	c := &tableCopy{table: reads[0].Table}
	used := make([]bool, len(c.table.Columns))
	for _, n := range reads {
		for column := range used {
			used[column] = used[column] || n.Columns == nil || slices.Contains(withKey(c.table, n.Columns), column)
		}
		c.addIndex(n.Index)
		if n.Enumerable {
			c.addIndex(c.table.Primary)
		}
	}
	for _, x := range c.indexes {
		for _, part := range x.parts {
			used[part.Column] = true
		}
	}
	for column := range used {
		if used[column] {
			c.columns, c.kinds = append(c.columns, column), append(c.kinds, c.table.Columns[column].Type.Kind)
		}
	}
	return c
}

func (c *tableCopy) addIndex(index *schema.Index) {
	if index != nil && c.indexOf(index) == nil {
		c.indexes = append(c.indexes, &copiedIndex{of: c, index: index, parts: index.Key()})
	}
}

func (c *tableCopy) indexOf(index *schema.Index) *copiedIndex {
	for _, x := range c.indexes {
		if x.index == index {
			return x
		}
	}
	return nil
}

// keysLengthBytes is the room for the length of a row's keys.
const keysLengthBytes = 4

//nolint:gosec // No row is that long.
func (c *tableCopy) add(row value.Row) {
	c.packed = c.packed[:0]
	for _, column := range c.columns {
		c.packed = appendBytes(c.packed, row[column])
	}
	c.packed = append(c.packed, make([]byte, keysLengthBytes)...)
	keysStart := len(c.packed)
	for _, x := range c.indexes {
		start := len(c.packed)
		c.packed = codec.AppendParts(c.packed, c.table, x.parts, row)
		x.add(copiedEntry{keyStart: uint32(start), keyEnd: uint32(len(c.packed))})
	}
	binary.LittleEndian.PutUint32(c.packed[keysStart-keysLengthBytes:], uint32(len(c.packed)-keysStart))
	at := c.rows.add(c.packed)
	for _, x := range c.indexes {
		x.entries[len(x.entries)-1].row = at
	}
}

func (c *tableCopy) bytes() int {
	size := c.rows.bytes
	for _, x := range c.indexes {
		size += x.bytes()
	}
	return size
}

// decode fills a row as wide as the table from the start of data, and returns the rest.
func (c *tableCopy) decode(row value.Row, data []byte) []byte {
	const longLength = 0x80
	for i, column := range c.columns {
		length, size := uint64(data[0]), 1
		if length >= longLength {
			length, size = binary.Uvarint(data)
		}
		if data = data[size:]; length == 0 {
			row[column] = sqltypes.NULL
		} else {
			row[column], data = sqltypes.MakeTrusted(c.kinds[i], data[:length-1:length-1]), data[length-1:]
		}
	}
	return data
}

// copyScan yields a copy's rows in the order in which they were scanned.
type copyScan struct {
	from   *tableCopy
	chunks [][]byte
	left   []byte
	// row is reused if the reader is done with each before it takes the next.
	row       value.Row
	transient bool
}

func (c *tableCopy) all(transient bool) *copyScan {
	return &copyScan{from: c, chunks: c.rows.chunks, transient: transient}
}

func (s *copyScan) Next() (value.Row, error) {
	if len(s.left) == 0 {
		if len(s.chunks) == 0 {
			return nil, nil
		}
		s.left, s.chunks = s.chunks[0], s.chunks[1:]
	}
	if s.row == nil || !s.transient {
		s.row = make(value.Row, len(s.from.table.Columns))
	}
	keys := s.from.decode(s.row, s.left)
	s.left = keys[keysLengthBytes+binary.LittleEndian.Uint32(keys):]
	return s.row, nil
}

func (*copyScan) Close() {}

// copiedRows yields the rows of some spans of a copy, span by span, each placed in the base.
type copiedRows struct {
	index      *copiedIndex
	descending bool
	// entries are those that are left of one span, and spans the later ones.
	entries []copiedEntry
	spans   []value.Span
	placer  placer
}

// rowsOf does not keep the first of the spans.
func (c *tableCopy) rowsOf(n *planner.Read, spans []value.Span, p placer) *copiedRows {
	x := c.indexOf(n.IndexFor(spans))
	return &copiedRows{index: x, descending: n.Descending, entries: x.find(spans[0]), spans: spans[1:], placer: p}
}

func (r *copiedRows) Next() (value.Row, error) {
	for len(r.entries) == 0 {
		if len(r.spans) == 0 {
			return nil, nil
		}
		r.entries, r.spans = r.index.find(r.spans[0]), r.spans[1:]
	}
	var e copiedEntry
	if last := len(r.entries) - 1; r.descending {
		e, r.entries = r.entries[last], r.entries[:last]
	} else {
		e, r.entries = r.entries[0], r.entries[1:]
	}
	row, from := r.placer.room(), r.index.of
	from.decode(row[r.placer.at.Offset:], from.rows.from(e.row))
	return row, nil
}

func (*copiedRows) Close() {}
