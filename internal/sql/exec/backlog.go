package exec

import (
	"encoding/binary"

	"github.com/monosql/monosql/internal/sql/memory"
	"github.com/monosql/monosql/internal/sql/spill"
	"github.com/monosql/monosql/internal/sql/value"
	"github.com/monosql/monosql/internal/storage"
)

// pending is a row that a statement has yet to write, with what goes with it.
type pending[T any] interface {
	// bytes is the memory that it takes.
	bytes() int
	appendTo(data []byte) []byte
	// cut returns what appendTo has put at the start of data, and the rest. It ignores its receiver.
	cut(data []byte) (T, []byte)
}

// backlog is the rows that a statement has yet to write, which it takes a batch at a time. All but the latest are in a temporary file.
type backlog[T pending[T]] struct {
	// earlier has a string of bytes for each batch, and count is how many rows those have.
	earlier *spill.Heap
	count   int
	latest  []T
	// latestBytes is the memory of the latest rows that add has been given.
	latestBytes int
}

func (b *backlog[T]) len() int { return b.count + len(b.latest) }

// add reports whether the latest rows now make a batch, which the caller should put away.
func (b *backlog[T]) add(w *storage.Write, row T) (full bool) {
	b.latest, b.latestBytes = append(b.latest, row), b.latestBytes+row.bytes()
	return w.EndsBatch(len(b.latest), b.latestBytes)
}

func (b *backlog[T]) putAway(data *storage.Statement) error {
	space := data.Space()
	if b.earlier == nil {
		b.earlier = space.NewHeap()
	}
	var batch []byte
	for _, row := range b.latest {
		batch = row.appendTo(batch)
	}
	b.earlier.Add(batch)
	b.count, b.latest, b.latestBytes = b.len(), nil, 0
	return data.CheckSpace()
}

// each calls visit with every batch, and the position of its first row.
func (b *backlog[T]) each(w *storage.Write, visit func(first int, batch []T) error) error {
	first := 0
	if b.earlier != nil {
		for data := range b.earlier.All() {
			var batch []T
			for len(data) > 0 {
				var row T
				row, data = row.cut(data)
				batch = append(batch, row)
			}
			if err := visit(first, batch); err != nil {
				return err
			}
			first += len(batch)
		}
	}
	// The rows of a VALUES list are all in memory, however many.
	for rest := b.latest; len(rest) > 0; {
		n, bytes := 1, rest[0].bytes()
		for ; n < len(rest) && !w.EndsBatch(n, bytes); n++ {
			bytes += rest[n].bytes()
		}
		if err := visit(first, rest[:n]); err != nil {
			return err
		}
		first, rest = first+n, rest[n:]
	}
	return nil
}

func (b *backlog[T]) close() {
	if b.earlier != nil {
		b.earlier.Close()
	}
}

func rowBytes(row value.Row) int {
	if row == nil {
		return 0
	}
	return memory.RowBytes(row)
}

func appendNumber(data []byte, n int) []byte { return binary.AppendVarint(data, int64(n)) }

func cutNumber(data []byte) (n int, rest []byte) {
	number, size := binary.Varint(data)
	return int(number), data[size:]
}

func appendRow(data []byte, row value.Row) []byte {
	data = appendNumber(data, len(row))
	for _, v := range row {
		data = value.AppendTyped(data, v)
	}
	return data
}

// cutRow returns nil for a row with no values.
func cutRow(data []byte) (row value.Row, rest []byte) {
	width, rest := cutNumber(data)
	if width > 0 {
		row = make(value.Row, width)
	}
	for i := range row {
		row[i], rest = value.CutTyped(rest)
	}
	return row, rest
}
